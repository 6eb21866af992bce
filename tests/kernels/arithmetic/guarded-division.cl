// The work-items that skip a division hold the operands that would trap.
//! global 33
//! arg divisors: uint[33] = i % 3 * i
//! arg zero: uint = 0
//! arg out: uint[33]
//! expect out = i % 3 ? 4000000000 / divisors[i] + 1000 % divisors[i] : 5
kernel void test(global const uint *divisors, uint zero, global uint *out) {
    size_t me = get_global_id(0);
    uint value = 5;
    if (divisors[me])
        value = 4000000000u / divisors[me] + 1000 % divisors[me];
    if (divisors[me] > 100)
        value = 17 / zero;
    out[me] = value;
}
