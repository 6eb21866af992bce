// A counter that is uniform inside a loop varies after it, as work-items leave at different times.
//! global 64
//! arg table: int[16] = i * i
//! arg out: int[128]
//! expect out = int(ceil(sqrt(i / 2))), 3 * table[int(ceil(sqrt(i / 2)))]
kernel void test(global const int *table, global int *out) {
    int me = get_global_id(0), k = 0, tripled;
    for (;; k++) {
        tripled = 3 * table[k];
        if (table[k] >= me)
            break;
    }
    out[2 * me] = k;
    out[2 * me + 1] = tripled;
}
