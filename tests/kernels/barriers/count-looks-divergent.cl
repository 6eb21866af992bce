// Every work-item makes three passes, though each counts from its own id.
//! global 96
//! local 48
//! arg limit: int = 144
//! arg tile: local int[48]
//! arg out: int[96]
//! expect out = sum(k, 3, 47 - i % 48 + 48 * k)
kernel void test(int limit, local int *tile, global int *out) {
    int me = get_local_id(0), sum = 0;
    for (int at = me; at < limit; at += get_local_size(0)) {
        tile[me] = at;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[47 - me];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
