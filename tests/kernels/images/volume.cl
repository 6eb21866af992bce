//! needs images
//! global 5, 3, 2
//! arg volume: image RGBA UNSIGNED_INT8 5x3x2 = i
//! arg out: uint[120]
//! expect out = (i + 60) % 120
kernel void test(read_only image3d_t volume, global uint4 *out) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[(z * 3 + y) * 5 + x] = read_imageui(volume, (int4)(x, y, get_image_depth(volume) - 1 - z, 0));
}
