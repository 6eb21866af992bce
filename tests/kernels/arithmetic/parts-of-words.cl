// Bytes and halves of a word, with and without sign, meet in arithmetic, comparisons and saturation.
//! global 70
//! arg in: uint[71] = uint(i * 2654435761 + (i % 3 ? 0x7f80 : 0))
//! arg sums: int[70]
//! arg extremes: int[70]
//! arg orders: int[70]
//! arg clamped: int[420]
//! arg packed: uint[70]
//! expect sums = char(in[i] >> 8) * uchar(in[i + 1] >> 16) - uchar(in[i] >> 24) + short(in[i] >> 16) * char(in[i + 1])
//!     + (ushort(in[i]) ^ char(in[i + 1] >> 8))
//! expect extremes = min(short(in[i]), ushort(in[i + 1])) + 3 * max(uchar(in[i] >> 8), char(in[i + 1] >> 24))
//! expect orders = (short(in[i]) < ushort(in[i + 1]) ? 1 : 2) + (uint(char(in[i])) < uchar(in[i + 1]) ? 4 : 8)
//!     + (char(in[i] >> 16) > char(in[i + 1] >> 8) ? 16 : 32)
//! expect clamped = min(uchar(in[i / 6]) + uchar(in[i / 6 + 1]), 255), max(ushort(in[i / 6]) - ushort(in[i / 6 + 1]), 0),
//!     max(min(char(in[i / 6]) - char(in[i / 6 + 1]), 127), -128),
//!     max(min(int(in[i / 6]) + int(in[i / 6 + 1]), 2147483647), -2147483648),
//!     max(min(short(in[i / 6]) / 64, 255), 0), max(min(short(in[i / 6]) * 2, 32767), -32768)
//! expect packed = uchar(in[i] >> 24) | 7 << 8 | uchar(in[i + 1] + 1) << 16 | uchar(in[i] >> 8) << 24
kernel void test(global const uint *in, global int *sums, global int *extremes, global int *orders, global int *clamped,
                 global uint *packed)
{
    uint i = get_global_id(0), x = in[i], y = in[i + 1];
    char4 a = as_char4(x), b = as_char4(y);
    uchar4 c = as_uchar4(x), d = as_uchar4(y);
    short2 s = as_short2(x);
    ushort2 u = as_ushort2(x), v = as_ushort2(y);
    sums[i] = a.y * d.z - c.w + s.y * b.x + (u.x ^ b.y);
    extremes[i] = min((int)s.x, (int)v.x) + 3 * max((int)c.y, (int)b.w);
    orders[i] = (s.x < v.x ? 1 : 2) + ((uint)a.x < d.x ? 4 : 8) + (a.z > b.y ? 16 : 32);
    global int *own = clamped + 6 * i;
    own[0] = add_sat(c.x, d.x);
    own[1] = sub_sat(u.x, v.x);
    own[2] = sub_sat(a.x, b.x);
    own[3] = add_sat((int)x, (int)y);
    own[4] = convert_uchar_sat(s.x / 64.0f);
    own[5] = convert_short_sat(s.x * 2.0f);
    packed[i] = as_uint((uchar4)(c.w, 7, d.x + 1, c.y));
}
