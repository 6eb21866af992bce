// Runs of bytes and of shorts start at any address, and some are written between the reads of the same place.
//! global 37
//! arg in: uchar[300] = i * 37 + 11
//! arg words: ushort[80] = i * 1237
//! arg sums: uint[37]
//! arg bytes: uchar[296] = i
//! arg pairs: ushort[111]
//! expect sums = sum(k, 7, in[i + k] << 3 * k) + sum(k, 3, words[i + k] * (k + 1)) + uchar(8 * i + 1) + in[i]
//! expect bytes = i % 8 == 7 ? i : i % 8 == 2 ? 9 : in[i / 8] + i % 8
//! expect pairs = words[i / 3 + 2 - i % 3]
kernel void test(global const uchar *in, global const ushort *words, global uint *sums, global uchar *bytes,
                 global ushort *pairs)
{
    int i = get_global_id(0);
    uint sum = words[i] + 2 * words[i + 1] + 3 * words[i + 2];
    for (int k = 6; k >= 0; k--)
        sum += in[i + k] << 3 * k;
    global uchar *own = bytes + 8 * i;
    uchar first = in[i], before = own[1];
    for (int k = 0; k < 7; k++)
        own[k] = first + k;
    // This is the byte just written, though the compiler cannot tell.
    uchar after = own[in[0] - 11];
    own[2] = 9;
    ushort3 three = vload3(0, words + i);
    for (int k = 0; k < 3; k++)
        pairs[3 * i + k] = k == 0 ? three.z : k == 1 ? three.y : three.x;
    sums[i] = sum + before + after;
}
