// One index wraps after the first work-item, and another far along the row, where earlier slices were in order.
//! global 300
//! arg out: int[300]
//! arg in: int[300] = i * i
//! arg start: uint = 4294967096
//! expect out = (i > 0 ? in[i - 1] : 0) + (i >= 200 ? in[i - 200] : 0)
kernel void test(global int *out, global const int *in, uint start)
{
    uint id = get_global_id(0), before = id - 1, late = id + start;
    out[id] = (before < 300 ? in[before] : 0) + (late < 300 ? in[late] : 0);
}
