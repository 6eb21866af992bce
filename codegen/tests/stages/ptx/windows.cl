// A window around an id is unrolled in both directions, so that what it reads can leave the loop around it.
// RUN: -- -cruller-lanes=1
// CHECK-COUNT-25: ld.global
// CHECK-NOT: ld.global
kernel void k(global uint *out, global uchar *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    uint sum = 0;
    for (int i = 0; i < n; i++)
        for (int row = y; row < y + 5; row++)
            for (int column = x; column < x + 5; column++)
                sum = sum * sum + in[row * n + column];
    out[x] = sum;
}
