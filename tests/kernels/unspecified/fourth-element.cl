// The element that a vector of three lacks spoils only itself.
//! miscompiled-by clang
//! global 20
//! arg a: int[20] = i + 1
//! arg out: int[60] = 0
//! expect out = 1, 1, i / 3 + 4
kernel void test(global const int *a, global int *out) {
    int3 three = (int3)(a[get_global_id(0)], 2, 3);
    out += 3 * get_global_id(0);
    out[0] = any(three.hi > 0);
    if (as_int4(three).w > three.x)
        out[1] = 1;
    else
        atomic_inc(out + 1);
    int2 sum = three.even + three.odd * (int2)(0);
    out[2] = sum.x + sum.y;
}
