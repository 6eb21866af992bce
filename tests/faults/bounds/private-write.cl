// A loop runs once too often.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg n: int = 4
//! expect out = i % 4
//! says the private array `sums`, which has 16 bytes
kernel void test(global int *out, int n)
{
    int i = get_local_id(0);
    int sums[4];
    for (int k = 0; k <= n; k++)
        sums[k] = k; // FAULT write out of bounds
    out[i] = sums[i % 4];
}
