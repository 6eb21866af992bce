// Groups that know their ids but do not cooperate join into long rows, along the dimension that memory does.
// RUN: --fit k:group=8,8,1 --show plan
// CHECK: k is walked as Joined, along dimension 1
// CHECK: a region of k: {{.*}} lanes
kernel void k(global float *a, int n)
{
    size_t row = get_group_id(0) * 8 + get_local_id(0), column = get_group_id(1) * 8 + get_local_id(1);
    a[row * n + column] *= 3;
}
