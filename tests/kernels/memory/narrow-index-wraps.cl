// Neighbouring work-items do not have neighbouring addresses where an index wraps.
//! global 48
//! arg in: int[256] = i
//! arg out: int[256] = -1
//! expect out = uchar(i - 237) < 48 ? char(i - 237 + 101) + 128 : -1
kernel void test(global const int *in, global int *out) {
    int me = get_global_id(0);
    out[(uchar)(me + 237)] = in[(char)(me + 101) + 128];
}
