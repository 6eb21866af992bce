// Words, vectors and structures are read and written through casts, at addresses that their types would not have.
//! global 32
//! local 32
//! arg bytes: uchar[256] = i
//! arg pitch: int = 3
//! arg out: uint[160]
//! arg copy: uchar[224] = 0
//! expect out = 0x03020100 + 0x01010101 * 3 * (i / 5), 0x0f0e0d0c + 0x01010101 * (i / 5), 0x07060504 + 0x01010101 * (i / 5),
//!     0x03020100 + 0x01010101 * (i / 5 % 8), 0x03020100 + 0x01010101 * (i / 5 % 8 + i / 5)
//! expect copy = i % 7 >= 1 && i % 7 <= 4 ? i % 7 : 0
typedef struct {
    uint first, second;
} Pair;

uint word_at(const uchar *place) { return *(const uint *)place; }

kernel void test(global const uchar *bytes, int pitch, global uint *out, global uchar *copy) {
    int me = get_global_id(0);
    local uchar shared[32];
    uchar own[12];
    shared[me] = me;
    for (int at = 0; at < 4 * pitch; at++)
        own[at] = me + at;
    barrier(CLK_LOCAL_MEM_FENCE);
    Pair pair = *(global const Pair *)(bytes + me);
    uint4 quad = *(global const uint4 *)(bytes + me);
    out += 5 * me;
    out[0] = *(global const uint *)(bytes + pitch * me);
    out[1] = quad.w;
    out[2] = pair.second;
    out[3] = *(local uint *)(shared + me % 8);
    out[4] = word_at(own + me % 8);
    *(global uint *)(copy + 7 * me + 1) = 0x04030201;
}
