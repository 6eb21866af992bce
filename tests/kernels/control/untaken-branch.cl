// Code that no work-item reaches must neither load, store nor loop, though its operands are uniform.
//! global 48
//! arg out: int[48]
//! arg far: long = 1 << 44
//! arg flags: int[48] = 0
//! expect out = i
kernel void test(global int *out, long far, global volatile int *flags) {
    int me = get_global_id(0), value = me;
    if (flags[me]) {
        value = out[far];
        out[far + 1] = 1;
        while (flags[0] == 0)
            value++;
    }
    out[me] = value;
}
