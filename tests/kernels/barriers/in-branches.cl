// Groups take different branches, each with its own barriers, by a condition that is uniform only at run time.
//! global 60
//! local 20
//! arg way: int[60] = i / 20
//! arg out: int[60]
//! expect out = i < 20 ? 19 - i : i < 40 ? 20 + (i + 1) % 20 : out[i]
kernel void test(global const int *way, global int *out) {
    local int shared[20];
    int me = get_local_id(0), id = get_global_id(0), value;
    if (way[id] == 2)
        return;
    if (way[id] == 0) {
        shared[19 - me] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = shared[me];
    } else {
        shared[me] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = shared[(me + 1) % 20];
    }
    out[id] = value;
}
