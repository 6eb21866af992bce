// The report gives ids in all dimensions, with the offset.
//! global 8, 6
//! local 4, 2
//! offset 100, 0
//! arg out: int[47] = 0
//! expect out = 1
//! says work-item (107, 5), which is (3, 1) in group (1, 2)
kernel void test(global int *out)
{
    size_t x = get_global_id(0) - 100, y = get_global_id(1);
    out[x * 6 + y] = 1; // FAULT write out of bounds
}
