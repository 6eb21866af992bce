// A cipher on sixteen bytes in a private array, with a substitution box in constant memory.
__kernel void byte_cipher(__global uchar *data, __constant uchar *box, __constant uchar *keys, int rounds)
{
    uchar state[16], next[16];
    int start = get_global_id(0) * 16;
    for (int i = 0; i < 16; i++)
        state[i] = data[start + i];
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 16; i++)
            next[i] = box[state[i * 5 % 16]];
        for (int i = 0; i < 16; i++)
            state[i] = next[i] ^ next[(i + 1) % 16] ^ keys[round * 16 + i];
    }
    for (int i = 0; i < 16; i++)
        data[start + i] = state[i];
}
