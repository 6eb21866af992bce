// Memory runs along the last dimension of a range with an offset, whose sides are primes. Each work-item runs once.
//! global 5, 7, 67
//! offset 1, 2, 3
//! arg out: int[2345] = 1
//! arg length: int = 67
//! expect out = 1 + (i / 469 + 1) * 10000 + (i / 67 % 7 + 2) * 100 + i % 67 + 3
kernel void test(global int *out, int length)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[((x - 1) * get_global_size(1) + y - 2) * length + z - get_global_offset(2)] += x * 10000 + y * 100 + z;
}
