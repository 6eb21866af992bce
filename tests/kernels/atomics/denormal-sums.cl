// An atomic addition keeps denormals, in its term and in its sum. The numbers are given by their bits.
//! only cpu nvidia
//! global 70
//! arg sums: uint[4] = 5, 8388608 + 30, 1065353216, 7
//! expect sums = 5 + 70 * 3, 8388608 - 40, 1116602368, 7
void add(volatile global uint *sum, float term)
{
    uint found = *sum, expected;
    do {
        expected = found;
        found = atomic_cmpxchg(sum, expected, as_uint(as_float(expected) + term));
    } while (found != expected);
}

kernel void test(global uint *sums)
{
    add(sums, as_float(3));
    add(sums + 1, -as_float(1));
    add(sums + 2, 1.0f);
    add(sums + 3, get_global_id(0) % 2 ? 0.0f : as_float(get_global_offset(0) != 0));
}
