// Reverses each run of 64 values. It has two faults, which docs/debugging.md finds.
kernel void mirror(global int *out)
{
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = get_global_id(0);
    int value = tile[63 - i];
    out[get_global_id(0)] = value;
}
