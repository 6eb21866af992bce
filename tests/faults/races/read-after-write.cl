// The barrier between filling a tile and reading it is missing.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
//! says work-item (1)
//! says races with the write at program.cl:
//! says by work-item (0)
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[16];
    tile[i] = i;
    out[i] = tile[max(i - 1, 0)]; // FAULT data race on local memory
}
