// Each of these built-ins is an instruction of its own in SPIR-V.
//! options -cl-std=CL3.0
//! needs cl_khr_extended_bit_ops cl_khr_integer_dot_product
//! may-skip ocloc
//! global 37
//! arg in: uint[37] = uint(i * 2654435761 + 12345)
//! arg inserted: uint[37]
//! arg extracted: int[37]
//! arg reversed: uint[37]
//! arg mixed: int[37]
//! arg saturated: uint[37]
//! expect inserted = in[i] & ~(31 << i % 20) | (i & 31) << i % 20
//! expect extracted = int(in[i] << 20) >> 24
//! expect reversed = sum(k, 32, (in[i] >> k & 1) << 31 - k)
//! expect mixed = sum(k, 4, char(in[i] >> 8 * k) * (250 + k))
//! expect saturated = min(4294967295, 4294867295 + sum(k, 4, uchar(in[i] >> 8 * k) * uchar(in[i] >> 8 * k)))
kernel void test(global const uint *in, global uint *inserted, global int *extracted, global uint *reversed,
                 global int *mixed, global uint *saturated)
{
    uint i = get_global_id(0), x = in[i];
    inserted[i] = bitfield_insert(x, i, i % 20, 5);
    extracted[i] = bitfield_extract_signed(x, 4, 8);
    reversed[i] = bit_reverse(x);
    mixed[i] = dot(as_char4(x), (uchar4)(250, 251, 252, 253));
    saturated[i] = dot_acc_sat_4x8packed_uu_uint(x, x, 4294867295u);
}
