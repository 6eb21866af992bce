// Adding floats by retrying must end although the lanes of a vector compete. Every partial sum is exact.
//! global 96
//! local 24
//! arg totals: float[2] = 0
//! expect totals = sum(k, 48, (2 * k + i) * 0.5)
kernel void test(global int *totals) {
    int me = get_global_id(0), seen = 0, assumed;
    do {
        assumed = seen;
        seen = atomic_cmpxchg(&totals[me % 2], assumed, as_int(as_float(assumed) + me * 0.5f));
    } while (seen != assumed);
}
