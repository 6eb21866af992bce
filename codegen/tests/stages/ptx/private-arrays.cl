// Loops that index a small private array are unrolled, though they are long, so that it lives in registers.
// RUN:
// CHECK-NOT: .local
kernel void k(global float *p)
{
    float table[24];
    for (int i = 0; i < 24; i++)
        table[i] = p[i];
    for (int i = 0; i < 24; i++)
        for (int j = 0; j < 24; j++)
            table[i] = fma(table[j], table[i], 1);
    for (int i = 0; i < 24; i++)
        p[i] = table[i];
}
