// The id passes 2^31 inside a group, so as an int it does not step by one.
//! global 32
//! local 32
//! offset 2147483637
//! arg out: long[32]
//! expect out = int(2147483637 + i)
kernel void test(global long *out) {
    int id = get_global_id(0);
    out[get_global_id(0) - get_global_offset(0)] = id;
}
