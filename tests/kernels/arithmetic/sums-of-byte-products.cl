// Dot products of bytes, written out: with each pairing of signs, in any order, and with terms left over.
//! global 40
//! arg in: uint[41] = uint(i * 2654435761 + 0x80ff7f01)
//! arg out: int[200]
//! expect out = in[i / 5] + sum(k, 4, uchar(in[i / 5] >> 8 * k) * char(in[i / 5 + 1] >> 8 * k)),
//!     sum(k, 4, char(in[i / 5] >> 8 * k) * char(in[i / 5 + 1] >> 8 * k)) - 9,
//!     sum(k, 4, uchar(in[i / 5] >> 8 * k) * uchar(in[i / 5 + 1] >> 24 - 8 * k)),
//!     sum(k, 4, char(in[i / 5] >> 8 * k) * char(in[i / 5] >> 8 * k)) - uchar(in[i / 5]) * uchar(in[i / 5 + 1]),
//!     sum(k, 7, uchar(in[i / 5 + k / 4] >> k % 4 * 8) * char(in[0] >> k % 4 * 8))
kernel void test(global const uint *in, global int *out)
{
    uint i = get_global_id(0), x = in[i], y = in[i + 1];
    char4 a = as_char4(x), b = as_char4(y), shared = as_char4(in[0]);
    uchar4 c = as_uchar4(x), d = as_uchar4(y);
    out += 5 * i;
    out[0] = x + c.x * b.x + b.y * c.y + c.z * b.z + b.w * c.w;
    out[1] = a.w * b.w + a.x * b.x + a.z * b.z + a.y * b.y - 9;
    out[2] = c.x * d.w + c.y * d.z + c.z * d.y + c.w * d.x;
    out[3] = a.x * a.x + a.y * a.y - c.x * d.x + a.z * a.z + a.w * a.w;
    out[4] = c.x * shared.x + c.y * shared.y + c.z * shared.z + c.w * shared.w + d.x * shared.x + d.y * shared.y +
             d.z * shared.z;
}
