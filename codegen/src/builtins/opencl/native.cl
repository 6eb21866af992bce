// The native_ functions that a device may have instructions for. They give up denormals and some digits.

#include "exponential.h"

float PURE estimate_rsqrt(float x);

float OVERLOAD native_exp2(float x)
{
    // Rounding down rather than to the nearest makes the scale infinite or zero just where the result is.
    x = at_least(at_most(x, BIAS + 1), -BIAS);
    float n = floor(x), r = x - n;
    return muladd(rough_exp2_polynomial(r), r, 1) * as_float(as_uint(n + (ROUNDER + BIAS)) << FRACTION_BITS);
}

float OVERLOAD native_log2(float x) { return log2(x); }

// sin(x + phase * pi).
HELPER float rough_sine(float x, float phase)
{
    // Noise functions pass such angles, and two words of pi would leave a rest far beyond the polynomial's range.
    if (unlikely(fabs(x) >= LARGE_ANGLE))
        return phase == 0 ? sin(x) : cos(x);
    float rounded = muladd(x, INVERSE_PI, phase) + ROUNDER, n = rounded - ROUNDER - phase;
    float r = muladd(n, -PI_LOW, muladd(n, -PI, x)), square = r * r;
    return flip_sign(muladd(r * square, sin_wide_polynomial(square), r), as_uint(rounded) << 31);
}

float OVERLOAD native_sin(float x) { return rough_sine(x, 0); }

float OVERLOAD native_cos(float x) { return rough_sine(x, 0.5f); }

float OVERLOAD native_sqrt(float x) { return sqrt(x); }

float OVERLOAD native_recip(float x) { return 1 / x; }

// Programs tuned on GPUs expect over 20 bits, so the estimate gets one step of Newton's method.
float OVERLOAD native_rsqrt(float x)
{
    float estimate = estimate_rsqrt(x), error = muladd(-x * estimate, estimate, 1);
    return error > -1 ? muladd(0.5f * estimate, error, estimate) : estimate;
}

float OVERLOAD half_rsqrt(float x) { return estimate_rsqrt(x); }
