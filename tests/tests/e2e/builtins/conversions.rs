//! Conversions in all four rounding modes.

use cruller_tests::Cl;

use super::{Integer, PROCESSORS, in_quick_and_fitted_code};

const SAMPLES: usize = 512;

type Rounding = fn(f64) -> f64;
const MODES: [(&str, Rounding); 4] =
    [("rte", f64::round_ties_even), ("rtz", f64::trunc), ("rtp", f64::ceil), ("rtn", f64::floor)];

/// Runs each expression of `x` on each input, and returns the results as `Out`, one list for each expression.
fn evaluate<In: bytemuck::Pod, Out: bytemuck::Pod>(
    [from, to]: [&str; 2],
    expressions: &[String],
    inputs: &[In],
    options: &str,
) -> Vec<Vec<Out>> {
    let stores: String =
        expressions.iter().map(|text| format!("out[i] = {text}; out += {};\n", inputs.len())).collect();
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global {to} *out, global {from} *in) {{ size_t i = get_global_id(0); {from} x = in[i]; {stores} }}"
    );
    let cl = Cl::new();
    let output = cl.buffer(&vec![Out::zeroed(); inputs.len() * expressions.len()]);
    cl.run(&cl.build(&source, options).kernel("k"), &[&output, &cl.buffer(inputs)], &[inputs.len()], &[]);
    cl.read(&output).chunks(inputs.len()).map(<[Out]>::to_vec).collect()
}

/// Numbers at and beside the ties of every format, from below `half`'s range to beyond that of `ulong`.
fn doubles() -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(3);
    let sample = |_| {
        let digits = random.i64(..) >> [62, 60, 52, 51, 39, 38, 10][random.usize(0..7)];
        let value =
            digits as f64 / (digits.unsigned_abs() + 1).next_power_of_two() as f64 * 2f64.powi(random.i32(-26..67));
        [value, value.next_up(), value.next_down()][random.usize(0..3)]
    };
    (0..SAMPLES).map(sample).chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.5, -1.5, 2.5, 65520.0]).collect()
}

#[test]
fn floats_round_and_saturate_to_integers() {
    in_quick_and_fitted_code(|| {
        let cases: Vec<_> = Integer::all().flat_map(|ty| MODES.map(|mode| (ty, mode))).collect();
        let inputs = doubles();
        for (cast, options) in
            ["(float)", "(double)"].into_iter().flat_map(|cast| PROCESSORS.map(|options| (cast, options)))
        {
            let calls: Vec<_> =
                cases.iter().map(|(ty, (mode, _))| format!("convert_{}_sat_{mode}({cast}x)", ty.name)).collect();
            let all = evaluate::<f64, i64>(["double", "long"], &calls, &inputs, options);
            for ((results, call), (ty, (_, round))) in all.iter().zip(&calls).zip(&cases) {
                for (&result, &x) in results.iter().zip(&inputs) {
                    let x = if cast == "(float)" { f64::from(x as f32) } else { x };
                    assert_eq!(ty.wrap(result.into()), ty.saturate(round(x) as i128), "{call} of {x:e} {options}");
                }
            }
        }
    });
}

#[test]
fn doubles_round_to_narrower_formats() {
    in_quick_and_fitted_code(|| {
        let inputs = doubles();
        for (name, digits, least_unit, greatest) in
            [("half", 11, -24, 65504.0), ("float", 24, -149, f64::from(f32::MAX))]
        {
            let calls = MODES.map(|(mode, _)| format!("convert_{name}_{mode}(x)"));
            for (results, (mode, round)) in evaluate::<f64, f64>(["double"; 2], &calls, &inputs, "").iter().zip(MODES) {
                for (&result, &x) in results.iter().zip(&inputs).filter(|(_, x)| x.is_finite()) {
                    let exponent = (x.to_bits() << 1 >> 53) as i32 - 1023;
                    let unit = 2f64.powi((exponent + 1 - digits).max(least_unit));
                    let (rounded, rounds_outward) = (round(x / unit) * unit, round(0.75f64.copysign(x)) != 0.0);
                    let overflowed = if rounds_outward { f64::INFINITY } else { greatest }.copysign(x);
                    assert_eq!(
                        result,
                        if rounded.abs() > greatest { overflowed } else { rounded },
                        "{name} {mode} of {x:e}"
                    );
                }
            }
        }
    });
}

#[test]
fn integers_round_to_floats() {
    in_quick_and_fitted_code(|| {
        let mut random = fastrand::Rng::with_seed(4);
        let cases = [("float", 24), ("double", 53)].map(|format| MODES.map(|mode| (format, mode))).concat();
        for ty in Integer::all().filter(|ty| ty.bits >= 32) {
            let inputs: Vec<i64> = (0..SAMPLES).map(|_| ty.sample(&mut random) as i64).collect();
            let calls: Vec<_> =
                cases.iter().map(|((to, _), (mode, _))| format!("convert_{to}_{mode}(({})x)", ty.name)).collect();
            let all = evaluate::<i64, f64>(["long", "double"], &calls, &inputs, "");
            for ((results, call), ((_, digits), (_, round))) in all.iter().zip(&calls).zip(&cases) {
                for (&result, x) in results.iter().zip(inputs.iter().map(|x| ty.wrap((*x).into()))) {
                    // Only the last kept digit and those after it decide the rounding, and they fit an `f64`.
                    let unit = 1i128 << (128 - x.abs().leading_zeros()).saturating_sub(*digits);
                    let tail = x % (2 * unit);
                    assert_eq!(
                        result as i128,
                        x - tail + round(tail as f64 / unit as f64) as i128 * unit,
                        "{call} of {x}"
                    );
                }
            }
        }
    });
}
