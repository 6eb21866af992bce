// Local memory is written as one type and, after a barrier, read as another.
//! global 4096
//! local 4
//! arg out: int[4096]
//! expect out = 0x4b000000 + i / 4 * 4
kernel void test(global int *out) {
    local float scratch[4] __attribute__((aligned(8)));
    scratch[get_local_id(0)] = 0x1p23f + get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = *(local long *)scratch;
}
