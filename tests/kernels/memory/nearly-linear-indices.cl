// Indices that are consecutive for most neighbours, but not where they wrap, clamp or change row.
//! global 320
//! local 64
//! arg in: int[512] = i * i + 7
//! arg width: int = 75
//! arg size: int = 128
//! arg flip: int = 32
//! arg out: int[2560]
//! expect out = in[i / 8 % 75], in[i / 8 / 75], in[(i / 8 + 5) & 127], in[(i / 8) & 74], in[(i / 8) ^ 32],
//!     in[(i / 8) ^ 75], in[max(min(i / 8 - 37, 200), 0)], in[((i / 8) & 32) + i / 8]
kernel void test(global const int *in, int width, int size, int flip, global int *out) {
    int me = get_global_id(0);
    global int *own = out + 8 * me;
    own[0] = in[me % width];
    own[1] = in[me / width];
    own[2] = in[(me + 5) & (size - 1)];
    own[3] = in[me & (width - 1)];
    own[4] = in[me ^ flip];
    own[5] = in[me ^ width];
    own[6] = in[clamp(me - 37, 0, 200)];
    own[7] = in[(me & flip) + me];
}
