// A tile of pixels whose readers take the channels apart gets a plane for each channel.
// RUN: --show planes
// CHECK: @__cruller_barrier
// CHECK-NOT: load <4 x i8>, ptr addrspace(3)
// CHECK: load i8, ptr addrspace(3)
kernel void k(global uchar *out, global const uchar *in)
{
    local uchar3 tile[68];
    size_t i = get_local_id(0);
    tile[i] = vload3(get_global_id(0), in);
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore3(max(max(tile[i], tile[i + 1]), max(tile[i + 2], tile[i + 3])), get_global_id(0), out);
}
