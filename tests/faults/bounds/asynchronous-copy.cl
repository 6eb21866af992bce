// A copy is longer than its source.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[12] = 1
//! expect out = i < 12
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    local int tile[16];
    event_t done = async_work_group_copy(tile, in, 16, 0); // FAULT read out of bounds
    wait_group_events(1, &done);
    out[i] = tile[i];
}
