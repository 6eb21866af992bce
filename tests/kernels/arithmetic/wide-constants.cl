// `LL` and `ULL` constants are 128 bits wide in OpenCL C, and so is all arithmetic with them.
//! may-skip clang llvm-spirv ocloc
//! global 70
//! arg a: long[70] = (i - 30) * 0x123456789abcd
//! arg out: long[420]
//! arg real: float[70]
//! expect out = a[i / 6] * 0x5851f42d4c957f2d / 1000003, a[i / 6] * 0x5851f42d4c957f2d % (i / 6 * 77777 + 12),
//!     a[i / 6] * 0x5851f42d4c957f2d >> i / 6, (a[i / 6] << i / 6) >> 60,
//!     a[i / 6] * 0x5851f42d4c957f2d < a[i / 6] * a[i / 6] * 999, a[i / 6] * 0x5851f42d4c957f2d - 0x7fffffffffffffff >> 64
//! expect real = a[i] * 4398046511104.0
kernel void test(global const long *a, global long *out, global float *real) {
    int me = get_global_id(0);
    out += 6 * me;
    out[0] = a[me] * 0x5851f42d4c957f2dLL / 1000003;
    out[1] = a[me] * 0x5851f42d4c957f2dLL % (me * 77777 + 12);
    out[2] = a[me] * 0x5851f42d4c957f2dLL >> me;
    out[3] = (a[me] * 1LL << me) >> 60;
    out[4] = a[me] * 0x5851f42d4c957f2dLL < a[me] * 999LL * a[me];
    out[5] = (a[me] * 0x5851f42d4c957f2dLL - 0x7fffffffffffffffLL) >> 64;
    real[me] = a[me] * 4398046511104LL;
}
