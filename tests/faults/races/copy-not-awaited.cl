// A tile is read before its copy is waited for.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = 1
//! expect out = any
//! says an asynchronous copy
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    local int tile[16];
    event_t done = async_work_group_copy(tile, in, 16, 0);
    out[i] = tile[i]; // FAULT data race on local memory
    wait_group_events(1, &done);
}
