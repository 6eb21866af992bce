// The terms of an index are extended, not their sum, so that only the id needs a check for wrapping.
// RUN: --show wide-indices
// CHECK: [[INDEX:%[0-9a-z.]+]] = add i64
// CHECK: getelementptr {{.*}} i64 [[INDEX]]
kernel void k(global float *a, int width)
{
    int column = get_global_id(0), row = get_global_id(1);
    a[row * width + column] = 0;
}
