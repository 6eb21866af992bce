// For each descriptor of 256 bits, the known one that differs in the fewest. A group reads those a tile at a time.
#define GROUP 128

__kernel void hamming(__global int *matches, __global const ulong4 *asked, __global const ulong4 *known, int count)
{
    __local ulong4 tile[GROUP];
    ulong4 own = asked[get_global_id(0)];
    int best = 0, fewest = INT_MAX;
    for (int first = 0; first < count; first += GROUP) {
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[get_local_id(0)] = known[first + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < GROUP; i++) {
            ulong4 bits = popcount(own ^ tile[i]);
            int distance = bits.x + bits.y + bits.z + bits.w;
            if (distance < fewest) {
                fewest = distance;
                best = first + i;
            }
        }
    }
    matches[get_global_id(0)] = best;
}
