// Each member of a local array of structures gets a plane, and one that nobody reads is not written.
// RUN: --show planes
// CHECK: define {{.*}} @k(
// CHECK: store float {{.*}} addrspace(3)
// CHECK-NOT: store {{.*}} addrspace(3)
kernel void k(global float *a)
{
    local struct { float wanted, spare; } pairs[64];
    size_t i = get_local_id(0);
    pairs[i].wanted = a[i];
    pairs[i].spare = a[i + 64];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = pairs[63 - i].wanted;
}
