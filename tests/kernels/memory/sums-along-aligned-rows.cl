// Each work-item sums a row of words and one of bytes into memory. The rows' length is a multiple of four.
//! global 70
//! arg words: int[840] = i * 7 % 101
//! arg bytes: uchar[840] = i * 5 % 256
//! arg length: uint = 12
//! arg sums: int[70] = i
//! expect sums = i + sum(k, 12, words[i * 12 + k] * (k + 1) + bytes[i * 12 + k])
kernel void test(global const int *words, global const uchar *bytes, uint length, global int *sums)
{
    uint row = get_global_id(0);
    for (uint k = 0; k < length; k++)
        sums[row] += words[row * length + k] * (k + 1) + bytes[row * length + k];
}
