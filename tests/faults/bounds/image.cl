// The range is taller than the image.
//! global 4, 4
//! local 4, 4
//! arg picture: image R FLOAT 4x3 = 0
//! expect picture = 1
//! says of argument 0 (`picture`), whose size is 4 x 3
kernel void test(write_only image2d_t picture)
{
    int i = get_local_id(0);
    write_imagef(picture, (int2)(get_global_id(0), get_global_id(1)), 1.0f); // FAULT write outside an image
}
