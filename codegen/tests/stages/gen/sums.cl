// Of an address in a loop, only one addition is left for each lane.
// RUN: -- -cruller-lanes=16
// CHECK: {{^L[0-9]+:}}
// CHECK-NOT: shl (16
// CHECK: jmpi
kernel void k(global float *p, int pitch, int n)
{
    int i = get_global_id(0), row = 0;
    do
        p[row * pitch + i] = 0;
    while (++row * row < n);
}
