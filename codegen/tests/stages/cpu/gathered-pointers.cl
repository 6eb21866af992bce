// With no gather instruction, each lane's pointer is loaded as an integer, and must become a pointer again.
// RUN: --target skylake -- -cl-std=CL3.0 -cruller-lanes=8
// CHECK-NOT: gather
// CHECK: ret
kernel void k(global int *out, global int *global const *table, global const int *order)
{
    size_t i = get_global_id(0);
    out[i] = *table[order[i]];
}
