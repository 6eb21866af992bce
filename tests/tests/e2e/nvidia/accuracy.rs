//! The `float` functions that build on the GPU's estimates, at every argument.
//!
//! The reference is the `double` function, which uses no estimate, and which `builtins::math` holds to the C library's.

use super::{gpu, on_gpu};

const WORST_ERROR: &str = "kernel void worst(global uint *bits) {
    float most = 0;
    for (uint low = 0; low < 1024; low++) {
        float x = as_float((uint)get_global_id(0) << 10 | low), got = FUNCTION(x);
        double want = FUNCTION((double)x);
        if (got == (float)want || (isnan(got) && isnan(want))) continue;
        // Infinity counts as the number that would follow the greatest.
        double error = clamp((double)got, -0x1p128, 0x1p128) - clamp(want, -0x1p128, 0x1p128);
        float ulp = ldexp(fabs(error), 23 - clamp(ilogb(want), -126, 127));
        most = max(most, isnan(got) || isnan(want) ? INFINITY : ulp);
    }
    atomic_max(bits, as_uint(most));
}";

/// With the bounds of the specification, in ulp.
const FUNCTIONS: [(&str, f32); 9] = [
    ("exp", 3.0),
    ("exp2", 3.0),
    ("exp10", 3.0),
    ("tanh", 5.0),
    ("sqrt", 3.0),
    ("rsqrt", 2.0),
    ("log", 3.0),
    ("sin", 4.0),
    ("cos", 4.0),
];

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_float_gives_a_result_within_the_bound() {
    let report = on_gpu(|| {
        let cl = gpu();
        let errors = FUNCTIONS.map(|(name, bound)| {
            let worst = cl.buffer(&[0f32]);
            cl.run(&cl.build(WORST_ERROR, &format!("-DFUNCTION={name}")).kernel("worst"), &[&worst], &[1 << 22], &[]);
            (name, cl.read::<f32>(&worst)[0], bound)
        });
        // Each rounds wrongly somewhere, so an error of 0 means that nothing was compared.
        assert!(errors.iter().all(|&(_, error, bound)| 0.0 < error && error <= bound), "{errors:?}");
        errors.iter().for_each(|(name, error, _)| println!("{name}: {error:.2} ulp"));
    });
    print!("{report}");
}
