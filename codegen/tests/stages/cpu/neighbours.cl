// The channels of a pixel are read in one access.
// RUN: --show neighbours
// CHECK-NOT: load float
// CHECK: load <3 x float>
// CHECK-NOT: load float
kernel void k(global float *grey, global const float *colours)
{
    size_t i = get_global_id(0);
    grey[i] = colours[3 * i] + colours[3 * i + 1] + colours[3 * i + 2];
}
