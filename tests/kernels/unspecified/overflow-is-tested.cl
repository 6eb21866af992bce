// Programs look for signed overflow after the fact, and expect to find the wrapped value.
//! miscompiled-by clang
//! global 40
//! arg big: int = 0x7ffffff0
//! arg table: int[40] = i
//! arg out: int[200]
//! expect out = (int((i / 5 + 1) * 668265261) < 0 ? ~int((i / 5 + 1) * 668265261) : int((i / 5 + 1) * 668265261)) % 1000,
//!     i / 5 > 15 ? -1 : 0, int(0x7ffffff0 * 2) / 2, 31, i / 5 > 15
int times(int a, int b) { return a * b; }

kernel void test(int big, global const int *table, global int *out) {
    int me = get_global_id(0) & 0xffff, hash = times(me + 1, 668265261), end = big + me, doublings = 0;
    out += 5 * me;
    if (hash < 0)
        hash = ~hash;
    out[0] = hash % 1000;
    out[1] = end < big ? -1 : table[0];
    out[2] = big * 2 / 2;
    for (int bit = 1; bit > 0; bit *= 2)
        doublings++;
    out[3] = doublings;
    out[4] = (long)(big + me) < 0;
}
