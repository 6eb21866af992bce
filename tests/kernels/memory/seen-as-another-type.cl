// Memory is read as one type after it was written as another, with no barrier between.
//! miscompiled-by clang
//! may-skip llvm-spirv ocloc
//! global 16
//! arg one: int = 1, 1
//! arg out: uint[48] = 0
//! expect out = 0x33332222, 0x40000000, 0x40000000
kernel void test(int2 one, global uint *out) {
    uint words[8] = {0};
    out += 3 * get_global_id(0);
    words[one.x] = 0x11112222;
    ((ushort *)words)[2 * one.y + 1] = 0x3333;
    out[0] = words[one.x];
    out[one.x] = 1;
    ((global float *)out)[one.y] = 2.0f;
    out[2] = out[one.x];
}
