//! may-skip llvm-spirv ocloc
//! global 20
//! arg out: uint[20]
//! expect out = i + 1 + (i * 29 + 5) % 600 * 3 + i
kernel void test(global uint *out) {
    uint me = get_global_id(0), large[600], zeroed[40] = {0};
    for (int k = 0; k < 600; k++)
        large[k] = k * 3 + me;
    zeroed[me] = me + 1;
    out[me] = zeroed[me] + zeroed[39 - me] + large[(me * 29 + 5) % 600];
}
