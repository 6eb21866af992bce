// A Feistel cipher whose round function looks up four bytes in tables that are staged in local memory.
__kernel void feistel(__global uint2 *blocks, __global const uint *tables, __constant uint *keys, int rounds)
{
    __local uint boxes[4][256];
    for (int i = get_local_id(0); i < 1024; i += get_local_size(0))
        boxes[i >> 8][i & 255] = tables[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint2 s = blocks[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        uint x = s.x ^ keys[round];
        s = (uint2)(s.y ^ (((boxes[0][x >> 24] + boxes[1][x >> 16 & 255]) ^ boxes[2][x >> 8 & 255]) + boxes[3][x & 255]), x);
    }
    blocks[get_global_id(0)] = s;
}
