// The usual loop that adds floats starts with a plain read.
//! global 16
//! local 16
//! only cpu
//! arg sum: float[1] = 0
//! expect sum = 16
kernel void test(volatile global float *sum)
{
    union { float real; int bits; } old, new;
    do {
        old.real = *sum;
        new.real = old.real + 1;
    } while (atomic_cmpxchg((volatile global int *)sum, old.bits, new.bits) != old.bits);
}
