// Sorts each group's keys in local memory, every work-item pairing up by exclusive or.
__kernel void block_sort(__global uint *out, __global const uint *in, __local uint *keys)
{
    int lid = get_local_id(0), n = get_local_size(0);
    keys[lid] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int size = 2; size <= n; size <<= 1) {
        for (int distance = size >> 1; distance > 0; distance >>= 1) {
            int other = lid ^ distance;
            if (other > lid) {
                uint a = keys[lid], b = keys[other];
                if ((a > b) == ((lid & size) == 0)) {
                    keys[lid] = b;
                    keys[other] = a;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[get_global_id(0)] = keys[lid];
}
