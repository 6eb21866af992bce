// One function reads images of two formats with two samplers, and another writes for only some work-items.
//! needs images
//! global 11, 3
//! arg bytes: image RGBA UNSIGNED_INT8 11x3 = i
//! arg words: image R UNSIGNED_INT32 11x3 = 1000 * (i + 1)
//! arg to: image R UNSIGNED_INT32 11x3 = 7
//! expect to = i % 3 == 2 ? 7 : i % 3 ? (i % 11 ? 4 * i - 4 : 0) : 4 * (i - (i % 11 > 0)) + (i % 11 ? 1000 * i : 0)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

constant sampler_t to_edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t to_border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

__attribute__((noinline)) uint left_of(read_only image2d_t image, sampler_t sampler, int x) {
    STAY_A_CALL(x)
    return read_imageui(image, sampler, (int2)(x - 1, get_global_id(1))).x;
}

__attribute__((noinline)) void put(write_only image2d_t image, uint value) {
    STAY_A_CALL(value)
    write_imageui(image, (int2)(get_global_id(0), get_global_id(1)), (uint4)(value));
}

kernel void test(read_only image2d_t bytes, read_only image2d_t words, write_only image2d_t to) {
    int x = get_global_id(0), number = get_global_id(1) * get_image_width(to) + x;
    if (number % 3 == 0)
        put(to, left_of(bytes, to_edge, x) + left_of(words, to_border, x));
    else if (number % 3 == 1)
        put(to, left_of(bytes, to_border, x));
}
