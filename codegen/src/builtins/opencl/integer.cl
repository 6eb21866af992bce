// The integer functions that need more than 64 bits, and dot products.

#include "common.h"

// From 32-bit halves, as no vector unit or GPU has a wider multiplier.
ulong OVERLOAD mul_hi(ulong a, ulong b)
{
    ulong a_low = (uint)a, a_high = a >> 32, b_low = (uint)b, b_high = b >> 32;
    ulong middle = a_high * b_low + (a_low * b_low >> 32);
    // Hides the pattern from LLVM, which would turn it back into a 128-bit product.
    return a_high * b_high + (middle >> 32) + (hadd(a_low * b_high, (ulong)(uint)middle) >> 31);
}

long OVERLOAD mul_hi(long a, long b) { return mul_hi((ulong)a, (ulong)b) - (a < 0 ? b : 0) - (b < 0 ? a : 0); }

ulong OVERLOAD mad_sat(ulong a, ulong b, ulong c) { return mul_hi(a, b) ? ULONG_MAX : add_sat(a * b, c); }

long OVERLOAD mad_sat(long a, long b, long c)
{
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}

#define DOT_PRODUCTS(signs, result, left, right)                                                                  \
    result OVERLOAD dot(left a, right b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }                \
    result OVERLOAD dot_acc_sat(left a, right b, result sum) { return add_sat(dot(a, b), sum); }                  \
    result OVERLOAD dot_4x8packed_##signs##_##result(uint a, uint b) { return dot(as_##left(a), as_##right(b)); } \
    result OVERLOAD dot_acc_sat_4x8packed_##signs##_##result(uint a, uint b, result sum)                          \
    {                                                                                                             \
        return dot_acc_sat(as_##left(a), as_##right(b), sum);                                                     \
    }

DOT_PRODUCTS(uu, uint, uchar4, uchar4)
DOT_PRODUCTS(ss, int, char4, char4)
DOT_PRODUCTS(us, int, uchar4, char4)
DOT_PRODUCTS(su, int, char4, uchar4)
