// Saturating conversions clamp and take NaN to 0. The plain one gives an unspecified value there, and no exception.
//! global 8
//! arg in: float[8] = 2.5, -2.5, 3.5, 3e9, -3e9, 1.0 / 0, 0.0 / 0, -0.75
//! arg cut: int[8]
//! arg nearest: int[8]
//! arg up: uchar[8]
//! arg wide: ulong[8]
//! expect cut = 2, -2, 3, any, any, any, any, 0
//! expect nearest = 2, -2, 4, 2147483647, -2147483648, 2147483647, 0, -1
//! expect up = 3, 0, 4, 255, 0, 255, 0, 0
//! expect wide = 2, 0, 3, 3000000000, 0, -1, 0, 0
kernel void test(global const float *in, global int *cut, global int *nearest, global uchar *up, global ulong *wide) {
    size_t me = get_global_id(0);
    cut[me] = (int)in[me];
    nearest[me] = convert_int_sat_rte(in[me]);
    up[me] = convert_uchar_sat_rtp(in[me]);
    wide[me] = convert_ulong_sat(in[me]);
}
