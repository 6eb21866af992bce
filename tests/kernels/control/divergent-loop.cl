// Each work-item loops a different number of times.
//! global 70
//! local 35
//! arg out: int[70]
//! expect out = sum(k, i % 11, k * k + i)
kernel void test(global int *out) {
    int me = get_global_id(0), total = 0;
    for (int k = 0; k < me % 11; k++)
        total += k * k + me;
    out[me] = total;
}
