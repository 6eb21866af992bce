// Only the low bits of each index count.
//! global 24
//! arg out: uint[96]
//! expect out = 10 * ((i / 4 + i % 4 * 3) % 8)
kernel void test(global uint4 *out) {
    uint me = get_global_id(0);
    out[me] = shuffle2((uint4)(0, 10, 20, 30), (uint4)(40, 50, 60, 70), me + (uint4)(0, 3, 6, 9));
}
