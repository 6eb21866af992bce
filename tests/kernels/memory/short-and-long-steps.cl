// A butterfly's index steps by one within a step, so slices are in order for a long step and never for a short one.
//! global 600, 4
//! arg out: int[4800]
//! arg in: int[1200] = i * i
//! arg steps: uint[4] = 3, 8, 100, 600
//! expect out = i % 1200 / steps[i / 1200] % 2 == 0 ? in[i % 1200] + in[i % 1200 + steps[i / 1200]]
//!     : in[i % 1200 - steps[i / 1200]] - in[i % 1200]
kernel void test(global int *out, global const int *in, global const uint *steps)
{
    uint id = get_global_id(0), row = get_global_id(1), step = steps[row];
    uint left = id / step * 2 * step + id % step;
    int a = in[left], b = in[left + step];
    out[row * 1200 + left] = a + b;
    out[row * 1200 + left + step] = a - b;
}
