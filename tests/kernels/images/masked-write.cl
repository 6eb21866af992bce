// Normalised writes saturate, and work-items that do not write leave their pixel.
//! needs images
//! global 9, 3
//! arg to: image RGBA UNORM_INT8 9x3 = 1
//! expect to = i / 4 % 2 ? 1 : 0, i / 4 % 2 ? 1 : 255, i / 4 % 2 ? 1 : 51, i / 4 % 2 ? 1 : i / 4
kernel void test(write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int number = at.y * get_image_width(to) + at.x;
    if (number % 2 == 0)
        write_imagef(to, at, (float4)(-3, 7, 0.2f, number / 255.0f));
}
