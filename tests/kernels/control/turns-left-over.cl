// Short loops run each number of turns from 0 to 10: the same for all work-items, and different for each.
//! global 44
//! arg in: int[64] = i * i - 300
//! arg shared: int[484]
//! arg own: int[44]
//! arg most: int = 11
//! expect shared = sum(k, i % 11, in[k] ^ i / 11)
//! expect own = fold(k, i % 11, v, 1, int(v * 3 + in[i + i % 11 - k]))
kernel void test(global const int *in, global int *shared, global int *own, int most)
{
    int i = get_global_id(0), value = 1;
    for (int turns = 0; turns < most; turns++) {
        int sum = 0;
        for (int k = 0; k < turns; k++)
            sum += in[k] ^ i;
        shared[most * i + turns] = sum;
    }
    for (int k = i % most; k > 0; k--)
        value = (uint)value * 3 + in[i + k];
    own[i] = value;
}
