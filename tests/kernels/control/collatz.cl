// The steps to 1 of the numbers from 1 to 32 are sequence A006577 of the OEIS.
//! global 32
//! arg out: int[32]
//! expect out = 0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9, 9, 17, 17, 4,
//!     12, 20, 20, 7, 7, 15, 15, 10, 23, 10, 111, 18, 18, 18, 106, 5
kernel void test(global int *out) {
    int steps = 0;
    for (ulong n = get_global_id(0) + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    out[get_global_id(0)] = steps;
}
