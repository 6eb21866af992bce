// LLVM adds the group and the work-item to an address one after the other; they are still one number.
// RUN: --fit k:group=4,4,1 --show plan
// CHECK: k is walked as Joined, along dimension 1
// CHECK: a region of k: {{.*}} lanes
kernel void k(global float *a, int n)
{
    size_t row = get_group_id(0) * 4 + get_local_id(0), column = get_group_id(1) * 4 + get_local_id(1);
    a[row * n + column] *= 3;
}
