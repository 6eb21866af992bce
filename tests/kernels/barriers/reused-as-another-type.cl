// Local memory that held one type is written as another after a barrier, and its owner reads it as the first again.
//! miscompiled-by clang
//! global 64
//! local 8
//! arg zero: int = 0
//! arg out: uint[64]
//! expect out = 0x4b000000 + i + (1000 + i % 8) + (0x4b000000 + (i ^ 1))
kernel void test(int zero, global uint *out) {
    local int scratch[8];
    int me = get_local_id(0);
    scratch[me] = 1000 + me;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = scratch[me];
    ((local float *)scratch)[me + zero] = 0x1p23f + get_global_id(0);
    sum += scratch[me];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sum + scratch[me ^ 1];
}
