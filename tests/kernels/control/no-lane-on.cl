// A short branch that no work-item takes holds an operation that has no vector form.
//! global 64
//! arg a: int[256] = i
//! arg out: int[64]
//! expect out = i == 63 ? 252 ^ 253 ^ 254 ^ 255 : i
kernel void test(global const int4 *a, global int *out) {
    int me = get_global_id(0), result = me;
    int4 v = a[me];
    if (v.x > 250)
        result = __builtin_reduce_xor(v);
    out[me] = result;
}
