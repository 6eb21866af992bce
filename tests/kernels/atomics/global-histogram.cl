// Lanes of one vector hit the same bin.
//! global 600
//! local 50
//! arg bins: int[7] = 0
//! expect bins = sum(k, 600, k % 4 && k * k % 7 == i ? k : 0)
kernel void test(global int *bins) {
    int me = get_global_id(0);
    if (me % 4)
        atomic_add(&bins[me * me % 7], me);
}
