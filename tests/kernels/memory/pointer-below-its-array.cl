// Loops that count a pointer down, and stop once it is below the first element.
//! global 8
//! local 8
//! arg in: int[40] = i + 1
//! arg shared: local int[8]
//! arg out: int[8]
//! expect out = sum(k, i + 1, k + 1) + sum(k, i + 1, 100 * k)
kernel void test(global const int *in, local int *shared, global int *out) {
    int me = get_local_id(0), total = 0;
    shared[me] = 100 * me;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (global const int *p = in + me; p >= in; p--)
        total += *p;
    for (local int *p = shared + me; p >= shared; p--)
        total += *p;
    out[me] = total;
}
