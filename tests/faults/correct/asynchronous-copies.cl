// Copies in and out, each waited for.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i
//! expect out = 15 - i
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    local int tile[16];
    event_t done = async_work_group_copy(tile, in, 16, 0);
    wait_group_events(1, &done);
    int value = tile[15 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[i] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy(out, tile, 16, 0);
    wait_group_events(1, &done);
}
