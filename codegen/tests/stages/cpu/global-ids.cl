// A global id that is made by hand lets groups join. Only joined groups have rows long enough for 64 lanes.
// RUN: --target skylake-avx512 --show plan -- -DID=get_local_id(0)+get_local_size(0)*get_group_id(0)
// RUN: --target skylake-avx512 --show plan -- -DID=(int)get_group_id(0)*(int)get_local_size(0)+(int)get_local_id(0)
// CHECK: full with 64 lanes
// RUN-OTHER: --target skylake-avx512 --show plan -- -DID=get_local_id(0)+get_local_size(1)*get_group_id(0)
// OTHER-NOT: with 64 lanes
kernel void k(global float *a, int n)
{
    int i = ID;
    float x = a[i];
    while (n--)
        x = x * x + 1;
    a[i] = x;
}
