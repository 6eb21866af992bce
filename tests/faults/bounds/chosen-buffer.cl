// The pointer is to one of two buffers, and only the shorter is overrun.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg many: int[16] = 1
//! arg few: int[8] = 2
//! expect out = i % 2 ? 2 * (i < 8) : 1
//! says (`few`)
kernel void test(global int *out, global const int *many, global const int *few)
{
    int i = get_local_id(0);
    global const int *source = i % 2 ? few : many;
    out[i] = source[i]; // FAULT read out of bounds
}
