// A shuffle between fixed partners needs no index at run time.
// RUN: --fit k:group=16,4,1 --show sub-group-lanes -- -cl-std=CL3.0
// CHECK: call i64 @cpu.sub_group_lane
kernel void k(global int *p)
{
    p[get_global_id(0)] = sub_group_shuffle_xor(p[get_global_id(0)], 1);
}
