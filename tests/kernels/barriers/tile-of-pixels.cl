// A local array of three-byte pixels, which each work-item reads at several neighbours.
//! global 128
//! local 64
//! arg in: uchar[384] = i * 77 % 251
//! arg out: uchar[384]
//! expect out = (in[i / 192 * 192 + (i + 3) % 192] + in[i / 192 * 192 + (i + 6) % 192] + in[i / 192 * 192 + (i + 15) % 192]
//!     + in[i]) % 256
kernel void test(global const uchar *in, global uchar *out) {
    local uchar3 tile[64];
    size_t id = get_local_id(0);
    tile[id] = vload3(get_global_id(0), in);
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore3(tile[id] + tile[(id + 1) % 64] + tile[(id + 2) % 64] + tile[(id + 5) % 64], get_global_id(0), out);
}
