//! Math functions stay within the specification's bounds, on special values and over the whole range.

use std::f64::consts::PI;

use cruller_tests::Cl;

use super::PROCESSORS;
use super::in_quick_and_fitted_code;
use super::quad::{Format, Quad};

const RANDOM_SAMPLES: usize = 3000;

/// Functions that C has too: the call, and its bound in ULP. A correctly rounded result is within a half.
const IN_C: &[(&str, f64)] = &[
    ("acos(x)", 4.0),
    ("acosh(x)", 4.0),
    ("asin(x)", 4.0),
    ("asinh(x)", 4.0),
    ("atan(x)", 5.0),
    ("atan2(x, y)", 6.0),
    ("atanh(x)", 5.0),
    ("cbrt(x)", 2.0),
    ("ceil(x)", 0.0),
    ("cos(x)", 4.0),
    ("cosh(x)", 4.0),
    ("erf(x)", 16.0),
    ("erfc(x)", 16.0),
    ("exp(x)", 3.0),
    ("exp2(x)", 3.0),
    ("exp10(x)", 3.0),
    ("expm1(x)", 3.0),
    ("fdim(x, y)", 0.5),
    ("floor(x)", 0.0),
    ("fma(x, y, z)", 0.5),
    ("fmod(x, y)", 0.0),
    ("hypot(x, y)", 4.0),
    ("log(x)", 3.0),
    ("log2(x)", 3.0),
    ("log10(x)", 3.0),
    ("log1p(x)", 2.0),
    ("logb(x)", 0.0),
    ("pow(x, y)", 16.0),
    ("remainder(x, y)", 0.0),
    ("rint(x)", 0.0),
    ("round(x)", 0.0),
    ("sin(x)", 4.0),
    ("sinh(x)", 4.0),
    ("tan(x)", 5.0),
    ("tanh(x)", 5.0),
    ("tgamma(x)", 16.0),
    ("trunc(x)", 0.0),
];

type Formula = fn(f64, f64) -> f64;

/// Functions of OpenCL C alone, with formulas that `f64` evaluates well enough to judge `float`.
const BY_FORMULA: &[(&str, f64, Formula)] =
    &[
        ("acospi(x)", 5.0, |x, _| x.acos() / PI),
        ("asinpi(x)", 5.0, |x, _| x.asin() / PI),
        ("atanpi(x)", 5.0, |x, _| x.atan() / PI),
        ("atan2pi(x, y)", 6.0, |x, y| x.atan2(y) / PI),
        ("sinpi(x)", 4.0, |x, _| sinpi(x)),
        ("cospi(x)", 4.0, |x, _| cospi(x)),
        ("tanpi(x)", 6.0, |x, _| sinpi(x) / cospi(x)),
        ("rsqrt(x)", 2.0, |x, _| 1.0 / x.sqrt()),
        ("(sincos(x, &y), y)", 4.0, |x, _| x.cos()),
        ("sincos(x, &y)", 4.0, |x, _| x.sin()),
        ("pown(x, convert_int_sat(y))", 16.0, |x, y| x.powf((y as i32).into())),
        ("rootn(x, -5)", 16.0, |x, _| x.abs().powf(-0.2).copysign(x)),
        ("ldexp(x, convert_int_sat(y))", 0.5, |x, y| x * 2f64.powi((y as i32).clamp(-400, 400))),
        ("normalize((float2)(x, 0x1p65f)).x", 4.0, |x, _| {
            if x.is_infinite() { x.signum() } else { x / x.hypot(65f64.exp2()) }
        }),
        ("length((float3)(x, y, x))", 4.25, |x, y| (2.0 * x * x + y * y).sqrt()),
    ];

fn sinpi(x: f64) -> f64 {
    if x.fract() == 0.0 { 0f64.copysign(x) } else { (x % 2.0 * PI).sin() }
}

fn cospi(x: f64) -> f64 {
    if x.fract().abs() == 0.5 { 0.0 } else { (x % 2.0 * PI).cos() }
}

trait Real: bytemuck::Pod + Into<f64> {
    const NAME: &str;
    const FORMAT: Format;
    fn nearest(x: f64) -> Self;
}

impl Real for f32 {
    const NAME: &str = "float";
    const FORMAT: Format = Format { fraction_bits: 23, greatest_exponent: 127 };
    fn nearest(x: f64) -> f32 {
        x as f32
    }
}

impl Real for f64 {
    const NAME: &str = "double";
    const FORMAT: Format = Format { fraction_bits: 52, greatest_exponent: 1023 };
    fn nearest(x: f64) -> f64 {
        x
    }
}

/// Every pair of special values, then random ones: of any size, of moderate size, and close to multiples of 1 and pi/2.
fn inputs<T: Real>() -> Vec<[T; 3]> {
    let Format { fraction_bits, greatest_exponent } = T::FORMAT;
    let (top, bottom) = (f64::from(greatest_exponent), f64::from(1 - greatest_exponent - fraction_bits));
    let greatest = top.exp2() * (2.0 - 0.5f64.powi(fraction_bits));
    let sizes =
        [0.0, bottom.exp2(), (1.0 - top).exp2(), 0.5, 1.0, 1.5, 2.0, 3.0, greatest.ln(), greatest, f64::INFINITY];
    let specials: Vec<f64> = sizes.iter().flat_map(|size| [*size, -size]).chain([f64::NAN]).collect();

    let mut random = fastrand::Rng::with_seed(1);
    let mut all: Vec<[f64; 3]> = Vec::new();
    for &x in &specials {
        all.extend(specials.iter().map(|&y| [x, y, specials[random.usize(..specials.len())]]));
    }
    let mut sample = || {
        let (unit, nudge) = (2.0 * random.f64() - 1.0, (random.f64() - 0.5) * (-60.0 * random.f64()).exp2());
        match random.u32(0..8) {
            0 | 1 => unit * (bottom + (top - bottom) * random.f64()).exp2(),
            2 => unit * (40.0 * random.f64()).exp2(),
            3 => unit * top,
            4 => (unit * 3.0).round() + nudge,
            5 => (unit * (30.0 * random.f64()).exp2()).round() * PI / 2.0 + nudge,
            6 => unit * 12.0,
            _ => unit * 1.5,
        }
    };
    for index in 0..RANDOM_SAMPLES {
        let [x, y, z] = [(); 3].map(|()| T::nearest(sample()).into());
        all.push([x, y, if index % 2 == 0 { z } else { -x * y }]);
    }
    all.into_iter().map(|arguments| arguments.map(T::nearest)).collect()
}

/// A call, its bound, and its reference.
type Case = (&'static str, f64, Box<dyn Fn([f64; 3]) -> Quad>);

fn check<T: Real>(cases: &[Case]) {
    let kernel = |(index, (call, ..)): (usize, &Case)| {
        format!(
            "kernel void k{index}(global T *out, global T *in) {{
                size_t i = get_global_id(0);
                T x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
                out[i] = {call};
            }}\n"
        )
    };
    let source: String = cases.iter().enumerate().map(kernel).collect();
    let (cl, inputs) = (Cl::new(), inputs::<T>());
    let programs = PROCESSORS.map(|options| cl.build(&source, &format!("-DT={} {options}", T::NAME)));
    let (input, output) = (cl.buffer(inputs.as_flattened()), cl.buffer(&vec![T::zeroed(); inputs.len()]));
    let inputs: Vec<[f64; 3]> = inputs.iter().map(|arguments| arguments.map(T::into)).collect();

    let mut failures = Vec::new();
    for (index, (call, bound, reference)) in cases.iter().enumerate() {
        let expected: Vec<Quad> = inputs.iter().map(|arguments| reference(*arguments)).collect();
        for (program, options) in programs.iter().zip(PROCESSORS) {
            cl.run(&program.kernel(&format!("k{index}")), &[&output, &input], &[inputs.len()], &[]);
            let results: Vec<f64> = cl.read::<T>(&output).into_iter().map(T::into).collect();
            let errors = expected.iter().zip(&results).map(|(expected, result)| expected.error_of(*result, T::FORMAT));
            let (worst, error) = errors.enumerate().max_by(|left, right| left.1.total_cmp(&right.1)).unwrap();
            let report =
                format!("{call} {options}: {error:.2} ULP at {:?}, giving {:?}", inputs[worst], results[worst]);
            println!("{report}");
            failures.extend((error > *bound).then_some(report));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn cases_from_c() -> Vec<Case> {
    let case = |&(call, bound): &(&'static str, f64)| -> Case {
        (call, bound, Box::new(Quad::function(call.split('(').next().unwrap())))
    };
    IN_C.iter().map(case).collect()
}

#[test]
fn float_functions_are_within_their_bounds() {
    in_quick_and_fitted_code(|| {
        let mut cases = cases_from_c();
        for &(call, bound, formula) in BY_FORMULA {
            cases.push((call, bound, Box::new(move |[x, y, _]| formula(x, y).into())));
        }
        check::<f32>(&cases);
    });
}

#[test]
fn double_functions_are_within_their_bounds() {
    in_quick_and_fitted_code(|| {
        check::<f64>(&cases_from_c());
    });
}
