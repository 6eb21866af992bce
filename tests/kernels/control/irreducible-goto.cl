// A loop with two entries.
//! global 40
//! arg out: int[40]
//! expect out = fold(k, max(i % 5, 1), v, i, (k == 0 && i % 2 ? v : v * 3) + 1)
kernel void test(global int *out) {
    int me = get_global_id(0), value = me, k = 0;
    if (me % 2)
        goto middle;
top:
    value *= 3;
middle:
    value += 1;
    if (++k < me % 5)
        goto top;
    out[me] = value;
}
