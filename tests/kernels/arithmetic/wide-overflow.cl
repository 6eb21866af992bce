// C's idioms for limits, overflow and rotation, and conversion from floats, on 128-bit `long long`.
//! may-skip clang llvm-spirv ocloc
//! global 40
//! arg a: long[40] = (i - 20) * 0x123456789abcd
//! arg real: float[40] = (i - 20) * 1.25 * pow(2, 3 * i - 3 - 10 * (i > 35))
//! arg out: long[400]
//! expect out = a[i / 10] < 0, i / 10 > 7, max(a[i / 10] * 999, 5000) - 5000,
//!     min(a[i / 10] * 0x10001, -7) >> 8, abs(a[i / 10]) << 3, (a[i / 10] > 0) - (a[i / 10] < 0),
//!     i / 10 == 0 ? 0 : (ulong(a[i / 10]) >> 64 - i / 10),
//!     ((i / 10 - 20) * 5 << 3 * (i / 10)) / (32 << 10 * (i / 10 > 35)),
//!     (i / 10 - 20) * 5 << 3 * (i / 10) >> 69 + 10 * (i / 10 > 35),
//!     abs(i / 10 - 20) * 5 << 3 * (i / 10) >> 45 + 10 * (i / 10 > 35)
typedef unsigned long long wide;

kernel void test(global const long *a, global const float *real, global long *out) {
    int me = get_global_id(0);
    long long x = a[me];
    wide bits = (wide)x, big = bits + ((wide)1 << 125), top = bits << 64;
    wide factor = me + 1, excess = x < 0 ? 0 : bits * 999;
    out += 10 * me;
    out[0] = bits + ((wide)(me + 1) << 100) < bits;
    out[1] = big > ~0ULL / factor;
    out[2] = excess > 5000 ? excess - 5000 : 0;
    out[3] = (x * 0x10001 < -7 ? x * 0x10001 : -7) >> 8;
    out[4] = (x * (1LL << 67) < 0 ? -(x * (1LL << 67)) : x * (1LL << 67)) >> 64;
    out[5] = (x << 65 > me - 20) - (x << 65 < me - 20);
    out[6] = top << (me & 127) | top >> (-me & 127);
    out[7] = (long long)real[me];
    out[8] = (long long)real[me] >> 64;
    out[9] = (wide)fabs(real[me]) >> 40;
}
