// A built-in stores its second result out of bounds.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = 0
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    out[i] = frexp((float)in[i], out + 16 + i); // FAULT write out of bounds
}
