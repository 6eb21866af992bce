//! global 40
//! arg a: long[40] = (i + 1) * 0x9e3779b97f4a7c15
//! arg b: long[40] = long((i + 3) * 0xbf58476d1ce4e5b9) >> i * 3 / 2
//! arg out: long[160]
//! expect out = a[i / 4] / b[i / 4], a[i / 4] % b[i / 4], ulong(a[i / 4]) / ulong(b[i / 4]), a[i / 4] * b[i / 4] >> 64
kernel void test(global const long *a, global const long *b, global long4 *out) {
    size_t me = get_global_id(0);
    out[me] = (long4)(a[me] / b[me], a[me] % b[me], (ulong)a[me] / (ulong)b[me], mul_hi(a[me], b[me]));
}
