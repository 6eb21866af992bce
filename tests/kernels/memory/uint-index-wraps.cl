// The unsigned index passes 2^32 in the middle of a vector, and so does not step by one as an address.
//! global 40
//! arg in: int[40] = i + 1
//! arg start: uint = -13
//! arg out: long[80]
//! expect out = i / 2 < 13 ? 0 : i / 2 - 12, uint(i / 2 - 13)
kernel void test(global const int *in, uint start, global long2 *out) {
    uint index = start + (uint)get_global_id(0);
    out[get_global_id(0)] = (long2)(index < 40 ? in[index] : 0, index);
}
