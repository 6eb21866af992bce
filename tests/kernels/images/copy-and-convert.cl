// BGRA is stored with red and blue exchanged, and UNORM_INT8 reads as the byte divided by 255.
//! needs images
//! global 13, 5
//! arg from: image BGRA UNORM_INT8 13x5 = i * 7
//! arg to: image RGBA FLOAT 13x5
//! expect to within 2 ulp = from[i + 2] / 255.0, from[i] / 255.0, from[i - 2] / 255.0, from[i] / 255.0
kernel void test(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, at));
}
