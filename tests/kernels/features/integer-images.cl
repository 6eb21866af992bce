// Before version 1.4, SPIR-V leaves it to the image whether its integers are signed.
//! needs images
//! global 4, 2
//! arg negative: image RGBA SIGNED_INT16 4x2 = -1 - i
//! arg large: image RGBA UNSIGNED_INT8 4x2 = 200 + i
//! arg sums: image RGBA UNSIGNED_INT8 4x2
//! expect sums = i % 4 == 3 ? 255 : 199 + 4
kernel void test(read_only image2d_t negative, read_only image2d_t large, write_only image2d_t sums)
{
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    uint4 sum = read_imageui(large, place) + as_uint4(read_imagei(negative, place)) + get_image_dim(large).x;
    sum.w = 0x80000000u;
    write_imageui(sums, place, sum);
}
