// A private array, a pointer into it and a vector all live across a barrier.
//! global 42
//! local 21
//! arg out: int[42]
//! expect out = i * (i % 5) + (i / 21 * 21 + 20 - i % 21) + i + 3
kernel void test(global int *out) {
    local int shared[21];
    int me = get_local_id(0), id = get_global_id(0), own[5];
    for (int k = 0; k < 5; k++)
        own[k] = id * k;
    int *chosen = own + id % 5;
    int4 vector = id + (int4)(0, 1, 2, 3);
    shared[me] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    *chosen += shared[20 - me];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = own[id % 5] + vector.w;
}
