// All work-items leave two or three loops at once, by a condition that they share.
//! global 37
//! arg a: int[64] = i
//! arg n: int = 4
//! arg wanted: int = 22
//! arg out: int[37]
//! expect out = sum(k, 22, k * i) + 1000
kernel void test(global const int *a, int n, int wanted, global int *out) {
    int me = get_global_id(0), sum = 0;
    for (int z = 0; z < n; z++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                int value = a[(z * n + y) * n + x];
                if (value == wanted) {
                    out[me] = sum + 1000;
                    return;
                }
                sum += value * me;
            }
    out[me] = sum;
}
