// A constant at the start of a long sum is read from memory, where instruction selection cannot move it to the end.
// RUN: --show early-constants -- -cruller-lanes=8
// CHECK: [[TERM:@[a-z.0-9]+]] = {{.*}} constant <8 x i32> splat (i32 12345)
// CHECK: load <8 x i32>, ptr [[TERM]]
kernel void k(global uint *a)
{
    size_t i = get_global_id(0);
    uint x = a[i];
    a[i] = x + x * x + x * x * x * x + (x * x * x * x >> 3) + 12345;
}
