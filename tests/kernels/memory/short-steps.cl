// A butterfly's index is in order only within a step. With a step this short, that holds in no slice.
//! global 900
//! arg out: int[1800]
//! arg in: int[1800] = i * i
//! arg step: uint = 3
//! expect out = i / 3 % 2 == 0 ? in[i] + in[i + 3] : in[i - 3] - in[i]
kernel void test(global int *out, global const int *in, uint step)
{
    uint id = get_global_id(0), left = id / step * 2 * step + id % step;
    int a = in[left], b = in[left + step];
    out[left] = a + b;
    out[left + step] = a - b;
}
