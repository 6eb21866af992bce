// Work-items past the end touch nothing, at any element size.
//! global 64
//! local 32
//! arg count: int = 37
//! arg bytes: char[37] = i
//! arg shorts: short[64] = 0
//! arg longs: long[64] = 0
//! expect bytes = i + 1
//! expect shorts = i < count ? i : 0
//! expect longs = i < count ? -i : 0
kernel void test(int count, global char *bytes, global short *shorts, global long *longs) {
    int me = get_global_id(0);
    if (me >= count)
        return;
    shorts[me] = bytes[me];
    longs[me] = -bytes[me]++;
}
