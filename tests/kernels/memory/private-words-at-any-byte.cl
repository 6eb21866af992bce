// A word is read at each byte of a private array, through a pointer that claims to be aligned.
//! only cpu gen
//! global 64
//! arg out: uint[64]
//! arg length: int = 12
//! expect out = sum(at, 9, sum(byte, 4, uchar(i * 7 + (at + byte) * (at + byte)) << 8 * byte))
kernel void test(global uint *out, int length)
{
    uint own = get_global_id(0), sum = 0;
    uchar bytes[64];
    for (int at = 0; at < length; at++)
        bytes[at] = own * 7 + at * at;
    for (int at = 0; at + 4 <= length; at++)
        sum += *(uint *)(bytes + at);
    out[own] = sum;
}
