// A write beyond a row's end, which is inside the image's memory.
//! global 16
//! local 16
//! only cpu
//! arg picture: image R UNSIGNED_INT32 15x3 = 0
//! expect picture = i < 15
//! says write at (15, 0)
kernel void test(write_only image2d_t picture)
{
    int i = get_local_id(0);
    write_imageui(picture, (int2)(i, 0), 1); // FAULT write outside an image
}
