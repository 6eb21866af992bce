// A read of a variable that only one work-item makes must not be made for all.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i == 0 ? 4 : 1
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int own;
    int value = 0;
    if (i == 0)
        own = 3;
    out[i] = 1;
    if (i == 0)
        value = own;
    out[i] += value;
}
