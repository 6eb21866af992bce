//! global 192
//! local 64
//! arg in: int[192] = i * 7 % 23 - 9
//! arg out: int[3]
//! arg partial: local int[64]
//! expect out = sum(k, 64, in[i * 64 + k])
kernel void test(global const int *in, global int *out, local int *partial) {
    size_t me = get_local_id(0);
    partial[me] = in[get_global_id(0)];
    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step)
            partial[me] += partial[me + step];
    }
    if (me == 0)
        out[get_group_id(0)] = partial[0];
}
