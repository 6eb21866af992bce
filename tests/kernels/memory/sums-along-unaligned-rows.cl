// Each work-item sums a row of words and one of bytes into memory. The rows' length is no multiple of four.
//! global 70
//! arg words: int[910] = i * 7 % 101
//! arg bytes: uchar[910] = i * 5 % 256
//! arg length: uint = 13
//! arg sums: int[70] = i
//! expect sums = i + sum(k, 13, words[i * 13 + k] * (k + 1) + bytes[i * 13 + k])
kernel void test(global const int *words, global const uchar *bytes, uint length, global int *sums)
{
    uint row = get_global_id(0);
    for (uint k = 0; k < length; k++)
        sums[row] += words[row * length + k] * (k + 1) + bytes[row * length + k];
}
