//! global 11
//! arg in: uchar[176] = i * 13
//! arg out: long[176]
//! expect out = i / 16 % 2 ? in[i ^ 15] << 33 : -in[i]
kernel void test(global const uchar16 *in, global long16 *out) {
    size_t me = get_global_id(0);
    if (me % 2)
        out[me] = convert_long16(in[me].sfedcba9876543210) << 33;
    else
        out[me] = -convert_long16(in[me]);
}
