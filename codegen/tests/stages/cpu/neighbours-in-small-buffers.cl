// Indices that may wrap belong to neighbours only where no buffer is large enough to hold both ends of their range.
// RUN: --fit k:small --show neighbours
// CHECK: load <2 x float>
// RUN-LARGE: --fit k --show neighbours
// LARGE-NOT: load <2 x float>
// LARGE: ret void
kernel void k(global float *sums, global const float *rows, uint pitch, uint start)
{
    uint first = get_global_id(0) * pitch + start;
    sums[get_global_id(0)] = rows[first] + rows[first + 1];
}
