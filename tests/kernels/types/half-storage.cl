// 0x3c00 is 1.0 as a half, and the last bit is worth 1/1024 from there to 2.
//! global 30
//! arg halves: ushort[30] = 0x3c00 + i * 7
//! arg out: float[30]
//! expect out = 1 + i * 7 / 1024.0
//! expect halves = 0xc000 + i * 7
kernel void test(global half *halves, global float *out) {
    size_t me = get_global_id(0);
    out[me] = vload_half(me, halves);
    vstore_half(out[me] * -2, me, halves);
}
