// A pointer steps past the end in a loop.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[8] = 1
//! arg n: int = 8
//! expect out = 8
kernel void test(global int *out, global const int *in, int n)
{
    int i = get_local_id(0);
    int sum = 0;
    for (global const int *next = in; next <= in + n; next++)
        sum += *next; // FAULT read out of bounds
    out[i] = sum;
}
