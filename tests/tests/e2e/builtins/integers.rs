//! Integer functions of every width, against 128-bit arithmetic.

use cruller_tests::Cl;

use super::Integer;
use super::in_quick_and_fitted_code;

const SAMPLES: usize = 512;

type Reference = fn(Integer, [i128; 3]) -> i128;

/// `offset` and `count` describe a field that fits the type.
const FUNCTIONS: &[(&str, Reference)] = &[
    ("abs(x)", |_, [x, ..]| x.abs()),
    ("abs_diff(x, y)", |_, [x, y, _]| (x - y).abs()),
    ("add_sat(x, y)", |ty, [x, y, _]| ty.saturate(x + y)),
    ("sub_sat(x, y)", |ty, [x, y, _]| ty.saturate(x - y)),
    ("hadd(x, y)", |_, [x, y, _]| (x + y) >> 1),
    ("rhadd(x, y)", |_, [x, y, _]| (x + y + 1) >> 1),
    ("clamp(x, min(y, z), max(y, z))", |_, [x, y, z]| x.clamp(y.min(z), y.max(z))),
    ("mad_hi(x, y, z)", |ty, [x, y, z]| (x.wrapping_mul(y) >> ty.bits) + z),
    ("mad_sat(x, y, z)", |ty, [x, y, z]| ty.saturate(x.saturating_mul(y).saturating_add(z))),
    ("popcount(x)", |ty, [x, ..]| low(x, ty.bits).count_ones().into()),
    ("clz(x)", |ty, [x, ..]| (low(x, ty.bits).leading_zeros() + ty.bits - 128).into()),
    ("ctz(x)", |ty, [x, ..]| x.trailing_zeros().min(ty.bits).into()),
    ("bit_reverse(x)", |ty, [x, ..]| x.reverse_bits() >> (128 - ty.bits)),
    ("rotate(x, y)", |ty, [x, y, _]| {
        let raised = (low(x, ty.bits) as u128) << y.rem_euclid(ty.bits.into());
        (raised | raised >> ty.bits) as i128
    }),
    ("bitfield_extract_unsigned(x, offset, count)", |ty, [x, _, z]| low(x >> field(ty, z).0, field(ty, z).1)),
    ("bitfield_extract_signed(x, offset, count)", |ty, [x, _, z]| match field(ty, z) {
        (_, 0) => 0,
        (offset, count) => x << (128 - offset - count) >> (128 - count),
    }),
    ("bitfield_insert(x, y, offset, count)", |ty, [x, y, z]| {
        let (offset, count) = field(ty, z);
        x & !(low(-1, count) << offset) | low(y, count) << offset
    }),
];

fn low(value: i128, bits: u32) -> i128 {
    value & ((1 << bits) - 1)
}

fn field(ty: Integer, seed: i128) -> (u32, u32) {
    let count = seed as u32 % (ty.bits + 1);
    ((seed as u32 >> 1) % (ty.bits - count + 1), count)
}

#[test]
fn integer_functions_are_exact() {
    in_quick_and_fitted_code(|| {
        let stores: String = FUNCTIONS.iter().map(|(call, _)| format!("*out++ = {call};\n")).collect();
        let kernel = |Integer { name, bits, .. }| {
            format!(
                "kernel void of_{name}(global long *out, global long *in) {{
                in += 3 * get_global_id(0), out += {} * get_global_id(0);
                {name} x = in[0], y = in[1], z = in[2];
                uint count = (uint)z % ({bits} + 1), offset = ((uint)z >> 1) % ({bits} - count + 1);
                {stores}
            }}",
                FUNCTIONS.len()
            )
        };
        let (cl, mut random) = (Cl::new(), fastrand::Rng::with_seed(2));
        let program = cl.build(&Integer::all().map(kernel).collect::<String>(), "-cl-std=CL3.0");
        let output = cl.buffer(&[0i64; SAMPLES * FUNCTIONS.len()]);
        for ty in Integer::all() {
            let inputs: Vec<[i128; 3]> = (0..SAMPLES).map(|_| [(); 3].map(|()| ty.sample(&mut random))).collect();
            let input = cl.buffer(&inputs.as_flattened().iter().map(|value| *value as i64).collect::<Vec<_>>());
            cl.run(&program.kernel(&format!("of_{}", ty.name)), &[&output, &input], &[SAMPLES], &[]);
            for (results, arguments) in cl.read::<i64>(&output).chunks(FUNCTIONS.len()).zip(inputs) {
                for (&result, (call, reference)) in results.iter().zip(FUNCTIONS) {
                    let expected = ty.wrap(reference(ty, arguments));
                    assert_eq!(ty.wrap(result.into()), expected, "{call} of {} {arguments:?}", ty.name);
                }
            }
        }
    });
}
