// Arrays of bytes, of shorts and of structures stay in memory, with indices that are shared and that are not.
//! global 70
//! local 35
//! arg out: int[70]
//! arg count: int = 21
//! expect out = sum(k, 21, uchar(i + (20 - k) * 7) * k) + short(i * 999 - i % 21) + 2 * i + 3 * (i * 5 % 21) + 1
struct entry {
    uchar tag;
    short small;
    int2 pair;
};

kernel void test(global int *out, int count)
{
    int i = get_global_id(0), sum = 0;
    uchar bytes[23];
    short shorts[21];
    struct entry entries[21];
    for (int k = 0; k < count; k++) {
        bytes[k] = i + k * 7;
        shorts[k] = i * 999 - k;
        entries[k] = (struct entry){k, i, (int2)(i + k, k + 1)};
    }
    for (int k = 0; k < count; k++)
        sum += bytes[count - 1 - k] * k;
    struct entry chosen = entries[i * 5 % count];
    out[i] = sum + shorts[i % count] + chosen.tag + chosen.small + chosen.pair.x + chosen.pair.y;
}
