//! global 15, 10
//! local 5, 5
//! arg in: short[150] = i
//! arg out: short[150]
//! expect out = i % 10 * 15 + i / 10
kernel void test(global const short *in, global short *out) {
    local short tile[5][6];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * 15 + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 5 + y) * 10 + get_group_id(1) * 5 + x] = tile[x][y];
}
