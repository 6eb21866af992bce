// Quotients and remainders for every pairing of operand lengths, from one bit to 64, and of signs.
//! global 4096
//! arg a: ulong[4096] = ulong(0x9e3779b97f4a7c15 * (i + 1) | 1 << 63) >> i % 64
//! arg b: ulong[4096] = (i % 3 ? ulong(0xc2b2ae3d27d4eb4f * (i + 7) | 1 << 63) : ulong(-1) - i % 2 * 2) >> i / 64
//! arg unsigned_out: ulong[8192]
//! arg signed_out: long[8192]
//! expect unsigned_out = i % 2 ? a[i / 2] % b[i / 2] : a[i / 2] / b[i / 2]
//! expect signed_out = i % 2 ? long(-a[i / 2]) % long(b[i / 2]) : long(-a[i / 2]) / long(b[i / 2])
kernel void test(global const ulong *a, global const ulong *b, global ulong2 *unsigned_out, global long2 *signed_out) {
    size_t me = get_global_id(0);
    unsigned_out[me] = (ulong2)(a[me] / b[me], a[me] % b[me]);
    long negated = -a[me], divisor = b[me];
    signed_out[me] = (long2)(negated / divisor, negated % divisor);
}
