// Unrolling by a count, with a trip count that is not a multiple of it and that the compiler cannot know.
//! global 1
//! arg out: int[7]
//! expect out = 0, 1, 2, 3, 4, 5, 6
kernel void test(global int *out) {
    size_t first = get_global_id(0), count = get_global_size(0) * 7;
    __attribute__((opencl_unroll_hint(4)))
    for (size_t i = first; i < count; i++)
        out[i] = i;
}
