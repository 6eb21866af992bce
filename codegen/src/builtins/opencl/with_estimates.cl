// Exponentials for a device whose native_exp2 is within 2 ulp, and whose native_recip is within 1.

#include "real.h"

// What LOG2_E and LOG2_10 lack. Both are positive, so an infinite argument stays so.
#define LOG2_E_LOW 0x1.4ae0c0p-26f
#define LOG2_10_LOW 0x1.2f346ep-24f

// 2^(x * (high + low)). The whole octaves come off exactly, as far as a normal number has them.
HELPER float exp2_of_product(float x, float high, float low)
{
    float rounded = clamp(fused(x, high, ROUNDER + BIAS), ROUNDER + 1, ROUNDER + 2 * BIAS);
    float rest = fused(x, low, fused(x, high, (ROUNDER + BIAS) - rounded));
    return native_exp2(rest) * as_float(as_uint(rounded) << FRACTION_BITS);
}

float OVERLOAD exp(float x) { return exp2_of_product(x, LOG2_E, LOG2_E_LOW); }

float OVERLOAD exp10(float x) { return exp2_of_product(x, LOG2_10, LOG2_10_LOW); }

// 1 - 2 / (e^2x + 1), or where that would cancel, five levels of Lambert's continued fraction.
float OVERLOAD tanh(float x)
{
    float a = fabs(x), square = a * a;
    bool is_small = a < 0.75f;
    float numerator = a * square * muladd(square, 14, 315), divisor = muladd(muladd(square, 15, 420), square, 945);
    float growth = native_exp2(a * (2 * LOG2_E));
    return copysign(muladd(is_small ? -numerator : -2, native_recip(is_small ? divisor : growth + 1), is_small ? a : 1), x);
}
