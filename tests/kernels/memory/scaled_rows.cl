// Rows read at a scale, forwards and backwards, in each small type. The scales lie on both sides of what a window of
// neighbouring lanes holds, some lanes are off, and each row ends where its buffer does.
//! global 600, 8
//! arg scales: float[8] = 0, 0.25, 1, 1.5, 2, 2.125, 7.75, 8.5
//! arg words: int[5093] = i * 7 + 1
//! arg shorts: ushort[5093] = i * 11 + 2
//! arg bytes: uchar[5093] = i * 13 + 3
//! arg forwards: int[4800]
//! arg backwards: int[4800]
//! arg some: int[4800] = -1
//! arg unaligned: int[4800]
//! expect forwards = fold(k, 1, at, int(i % 600 * scales[i / 600]),
//!     words[at] + words[at + 1] * 3 + shorts[at] * 5 + bytes[at] * 7 + bytes[at + 1] * 11)
//! expect backwards = fold(k, 1, at, 5092 - int(i % 600 * scales[i / 600]), words[at] + shorts[at] + bytes[at])
//! expect some = i % 600 % 37 < 19 && i % 600 >= 5 ? words[int((i % 600 - 5) * scales[i / 600])] : -1
//! expect unaligned = fold(k, 1, at, int(i % 600 * scales[i / 600]), bytes[at] + bytes[at + 1] * 256)
typedef struct __attribute__((packed)) { ushort value; } loose;

kernel void test(constant float *scales, global const int *words, global const ushort *shorts, global const uchar *bytes,
                 global int *forwards, global int *backwards, global int *some, global int *unaligned) {
    int x = get_global_id(0), out = get_global_id(1) * 600 + x;
    float scale = scales[get_global_id(1)];
    int at = x * scale, back = 5092 - at;
    forwards[out] = words[at] + words[at + 1] * 3 + shorts[at] * 5 + bytes[at] * 7 + bytes[at + 1] * 11;
    backwards[out] = words[back] + shorts[back] + bytes[back];
    if (x % 37 < 19 && x >= 5)
        some[out] = words[(int)((x - 5) * scale)];
    unaligned[out] = ((global const loose *)(bytes + at))->value;
}
