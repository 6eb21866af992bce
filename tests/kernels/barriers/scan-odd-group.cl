// A value lives across a barrier inside a loop, in a group that fills no whole number of vectors.
//! global 74
//! local 37
//! arg data: uint[74] = i * i % 13
//! expect data = sum(k, i % 37 + 1, data[i - k])
kernel void test(global uint *data) {
    local uint sums[37];
    int me = get_local_id(0);
    sums[me] = data[get_global_id(0)];
    for (int step = 1; step < 37; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = me >= step ? sums[me - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += before;
    }
    data[get_global_id(0)] = sums[me];
}
