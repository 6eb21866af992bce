//! global 64
//! arg a: char[64] = i * 37
//! arg b: ushort[64] = i * 4099
//! arg out: int[256]
//! expect out = char(a[i / 4] * 3) / 2, min(b[i / 4] + 40000, 65535), max(a[i / 4] - 100, -128),
//!     short(b[i / 4]) < a[i / 4]
kernel void test(global const char *a, global const ushort *b, global int4 *out) {
    size_t me = get_global_id(0);
    out[me] = (int4)((char)(a[me] * 3) / 2, add_sat(b[me], (ushort)40000), sub_sat(a[me], (char)100),
                     (short)b[me] < a[me]);
}
