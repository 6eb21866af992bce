// An `int` that overflows has no defined value, but programs seed their generators so and expect it to wrap.
//! global 40
//! arg factor: int = 1103515245
//! arg out: long[40]
//! expect out = int(i * 1103515245 + 12345)
kernel void test(int factor, global long *out) {
    int me = get_global_id(0);
    out[me] = me * factor + 12345;
}
