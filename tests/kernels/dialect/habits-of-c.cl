// Empty assembly, the compiler's own names for math, `half` with no pragma, sub-groups with no language option,
// and infinity as the greatest `int`.
//! needs cl_khr_fp16 __opencl_c_subgroups
//! may-skip clang llvm-spirv ocloc
//! global 8
//! arg x: float = 0.5
//! arg out: float[96]
//! expect out within 0.0001 = i / 12 + 1, 0.25, 3, i / 12 + 1, 0.5204999, 2048, 100, 3, 4.75, 20.5, 1, 0
kernel void test(float x, global float *out) {
    int me = get_global_id(0), held = me;
    out += 12 * me;
    __asm__ volatile("" ::: "memory");
    __asm__ volatile("" : "+r"(held));
    out[0] = held + 1;
    out[1] = __builtin_fmodf(me + 0.25f, x);
    out[2] = __builtin_hypotf(6 * x, 0);
    out[3] = __builtin_lroundf(me + x);
    out[4] = __builtin_erff(x);
    out[5] = (half)(2048.5f + x);
    out[6] = sub_group_reduce_min(100 + get_sub_group_local_id());
    out[7] = min(3, (int)INFINITY);
    int exponent;
    float whole, sine, cosine;
    out[8] = __builtin_frexpf(24 * x, &exponent) + exponent;
    out[9] = __builtin_modff(5 * x, &whole) + 10 * whole;
    __builtin_sincosf(x, &sine, &cosine);
    out[10] = sine * sine + cosine * cosine;
    out[11] = __builtin_constant_p(me);
}
