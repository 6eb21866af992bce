// A prime search's inner loop: powers modulo 2^61 - 1, from the two halves of each 64-bit product.
//! global 50
//! arg base: ulong[50] = 0x123456789abcdef * (i + 1) % 0x1fffffffffffffff
//! arg power: ulong[50]
//! expect power = fold(k, 3 * i, v, 1, v * base[i] % 0x1fffffffffffffff)
#define PRIME 0x1fffffffffffffffUL

static ulong times(ulong a, ulong b) {
    ulong low = a * b, sum = (low & PRIME) + (mul_hi(a, b) << 3 | low >> 61);
    return sum >= PRIME ? sum - PRIME : sum;
}

kernel void test(global const ulong *base, global ulong *power) {
    uint me = get_global_id(0), exponent = 3 * me;
    ulong result = 1;
    for (int bit = 31 - clz(exponent); bit >= 0; bit--) {
        result = times(result, result);
        if (exponent >> bit & 1)
            result = times(result, base[me]);
    }
    power[me] = result;
}
