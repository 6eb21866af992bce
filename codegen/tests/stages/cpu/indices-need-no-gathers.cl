// `int` and `uint` indices that step with the id are vector accesses, in loops too.
// RUN: -- -DINDEX=int
// RUN: -- -DINDEX=uint
// CHECK-NOT: gather
// CHECK: vaddps ymm
// CHECK-NOT: gather
kernel void k(global float *a, global const float *b, INDEX width, INDEX n)
{
    INDEX i = get_global_id(0), row = get_global_id(1);
    float sum = b[row * width + i];
    for (INDEX at = i; at < n; at += get_global_size(0))
        sum += b[at];
    a[row * width + i] = sum;
}
