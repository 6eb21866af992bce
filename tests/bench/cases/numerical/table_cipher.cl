// A block cipher in AES's style: each round looks up sixteen bytes in four tables, and adds a round key.
#define ROUNDS 10
#define MIX(a, b, c, d) (tables[a >> 24] ^ tables[256 + (b >> 16 & 255)] ^ tables[512 + (c >> 8 & 255)] ^ tables[768 + (d & 255)])

__kernel void table_cipher(__global uint4 *out, __global const uint4 *in, __global const uint *tables, __constant uint *keys)
{
    uint4 s = in[get_global_id(0)];
    for (int round = 0; round < ROUNDS; round++)
        s = (uint4)(MIX(s.x, s.y, s.z, s.w) ^ keys[4 * round], MIX(s.y, s.z, s.w, s.x) ^ keys[4 * round + 1],
                    MIX(s.z, s.w, s.x, s.y) ^ keys[4 * round + 2], MIX(s.w, s.x, s.y, s.z) ^ keys[4 * round + 3]);
    out[get_global_id(0)] = s;
}
