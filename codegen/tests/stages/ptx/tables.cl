// A table that only counters index needs no loads.
// RUN:
// CHECK-NOT: ld.global
constant float taps[12] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};

kernel void k(global float *out, float sum)
{
    for (int i = 0; i < 12; i++)
        sum = exp(sum) / log(sum + taps[i]);
    *out = sum;
}
