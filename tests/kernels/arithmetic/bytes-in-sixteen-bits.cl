// Sums of bytes at the ends of what 16 bits hold, signed and unsigned, and just past them.
//! global 200
//! arg out: int[1600]
//! arg u: uchar[202] = i % 7 < 3 ? 255 : i % 7 < 6 ? 0 : i * 37
//! arg s: char[202] = i % 8 < 3 ? -128 : i % 8 < 6 ? 127 : i * 91
//! expect out = sum(k, 200, i % 200 != k ? 0 :
//!     i / 200 == 0 ? 128 * u[k] + 100 * u[k + 1] + 29 * u[k + 2] :
//!     i / 200 == 1 ? 128 * u[k] + 100 * u[k + 1] + 30 * u[k + 2] :
//!     i / 200 == 2 ? (200 * u[k] + 50 * u[k + 1] + 7 * u[k + 2]) / 9 :
//!     i / 200 == 3 ? (100 * s[k] + 100 * s[k + 1] + 56 * s[k + 2]) >> 3 :
//!     i / 200 == 4 ? abs(100 * s[k] + 100 * s[k + 1] + 56 * s[k + 2]) :
//!     i / 200 == 5 ? min(max(5 * u[k + 1] - 2 * u[k] - 2 * u[k + 2], -7), 255) :
//!     i / 200 == 6 ? max(200 * u[k] + 57 * u[k + 1], 90 * s[k] - 3 * u[k + 2]) :
//!     (u[k] * u[k + 1] + u[k + 2]) >> 9)
kernel void test(global int *out, global const uchar *u, global const char *s)
{
    int k = get_global_id(0);
    out[k] = 128 * u[k] + 100 * u[k + 1] + 29 * u[k + 2];
    out[k + 200] = 128 * u[k] + 100 * u[k + 1] + 30 * u[k + 2];
    out[k + 400] = (200 * u[k] + 50 * u[k + 1] + 7 * u[k + 2]) / 9;
    out[k + 600] = (100 * s[k] + 100 * s[k + 1] + 56 * s[k + 2]) >> 3;
    out[k + 800] = abs(100 * s[k] + 100 * s[k + 1] + 56 * s[k + 2]);
    out[k + 1000] = clamp(5 * u[k + 1] - 2 * u[k] - 2 * u[k + 2], -7, 255);
    out[k + 1200] = max(200 * u[k] + 57 * u[k + 1], 90 * s[k] - 3 * u[k + 2]);
    out[k + 1400] = (u[k] * u[k + 1] + u[k + 2]) >> 9;
}
