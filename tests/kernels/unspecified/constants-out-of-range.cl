// A float out of range converts to the same integer whether the optimiser knows it or not.
//! only cpu
//! miscompiled-by clang
//! global 12
//! arg out: int[48]
//! arg zero: float = 0
//! expect out = 1
#define AGREE(type, x) ((type)(x) == (type)((x) + zero))

kernel void test(global int4 *out, float zero) {
    int4 agree = 1;
    const float floats[] = {3e9f, -3e9f, 2e19f, -2e19f, INFINITY, NAN, 2147483648.0f, -7.5f};
#pragma unroll
    for (int k = 0; k < 8; k++)
        agree &= (int4)(AGREE(int, floats[k]), AGREE(uint, floats[k]), AGREE(long, floats[k]), AGREE(short, floats[k]));
    out[get_global_id(0)] = agree;
}
