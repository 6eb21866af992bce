// A function that stays a call gets a pointer that is already outside.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = 0
//! says (`in`)
__attribute__((noinline)) int smooth(global const int *at)
{
    int sum = 0;
    for (int k = 0; k < 4; k++)
        sum = (sum * 31 + at[k]) / (k + 3) + sum % (k + 5) + sum / (k + 7); // FAULT read out of bounds
    return sum;
}

kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    out[i] = smooth(in + i % 8) + smooth(in + 100);
}
