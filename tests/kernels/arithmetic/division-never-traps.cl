// Division by zero, and of the least value by -1, gives an unspecified value and no exception.
//! global 32
//! arg a: int[32] = -2147483648, 7, -2147483648, -7
//! arg b: int[32] = -1, 0, 2, 2
//! arg narrow: int[64]
//! arg wide: long[64]
//! expect narrow = any, any, any, any, -1073741824, 0, -3, -1
//! expect wide = any, any, any, any, -(1 << 62), 0, -7 << 31, 0
kernel void test(global const int *a, global const int *b, global int2 *narrow, global long2 *wide) {
    size_t me = get_global_id(0);
    long large = a[me] * 0x100000000L;
    narrow[me] = (int2)(a[me] / b[me], a[me] % b[me]);
    wide[me] = (long2)(large / b[me], large % b[me]);
}
