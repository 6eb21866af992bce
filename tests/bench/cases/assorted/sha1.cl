// The SHA-1 digest of each message, which is one padded block.
__kernel void sha1(__global uint *digests, __global const uint *blocks)
{
    const uint start[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    uint id = get_global_id(0), w[16], a = start[0], b = start[1], c = start[2], d = start[3], e = start[4];
    for (int i = 0; i < 16; i++)
        w[i] = blocks[id * 16 + i];
    for (int i = 0; i < 80; i++) {
        if (i >= 16)
            w[i & 15] = rotate(w[(i - 3) & 15] ^ w[(i - 8) & 15] ^ w[(i - 14) & 15] ^ w[i & 15], 1u);
        uint mixed = i < 20   ? bitselect(d, c, b) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? bitselect(b, c, b ^ d) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
        uint next = rotate(a, 5u) + mixed + e + w[i & 15];
        e = d, d = c, c = rotate(b, 30u), b = a, a = next;
    }
    uint state[5] = {a, b, c, d, e};
    for (int i = 0; i < 5; i++)
        digests[id * 5 + i] = start[i] + state[i];
}
