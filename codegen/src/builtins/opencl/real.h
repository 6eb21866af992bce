// Lets one text serve float and double: `real` is the type, and `word` the unsigned integer of its size.

#pragma once
#include "common.h"

#ifdef TYPE_double
#define REAL double
typedef ulong word;
typedef long signed_word;
#define BY_TYPE(for_float, for_double) (for_double)
#else
#define REAL float
typedef uint word;
typedef int signed_word;
#define BY_TYPE(for_float, for_double) (for_float)
#endif

typedef REAL real;
typedef JOIN(REAL, 2) real2;
typedef JOIN(REAL, 3) real3;
typedef JOIN(REAL, 4) real4;

#define as_real(x) __builtin_astype((word)(x), real)
#define as_word(x) __builtin_astype((real)(x), word)

#define WORD_BITS BY_TYPE(32, 64)
#define FRACTION_BITS BY_TYPE(23, 52)
#define BIAS BY_TYPE(127, 1023)
#define SIGN_MASK ((word)1 << (WORD_BITS - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define EXPONENT_MASK (~SIGN_MASK & ~FRACTION_MASK)

#define INF ((real)INFINITY)
#define LEAST_NORMAL BY_TYPE(FLT_MIN, DBL_MIN)
#define EPSILON BY_TYPE(FLT_EPSILON, DBL_EPSILON)

// From here up, every number is an integer.
#define INTEGRAL (1 / EPSILON)

// Adding this rounds a small number to an integer, and leaves that integer in the low bits of the sum.
#define ROUNDER (1.5f * INTEGRAL)

#define PI ((real)M_PI)
#define PI_LOW BY_TYPE(-0x1.777a5cp-24f, 0x1.1a62633145c07p-53)
#define PI_LOWEST BY_TYPE(-0x1.ee59dap-49f, -0x1.f1976b7ed8fbcp-109)
#define INVERSE_PI ((real)M_1_PI)
// Up to here, the three words of pi are enough to reduce an angle.
#define LARGE_ANGLE BY_TYPE(0x1p17f, 0x1p30)
#define LN2 ((real)M_LN2)
#define LOG2_E ((real)M_LOG2E)
#define LOG10_E ((real)M_LOG10E)
#define LOG2_10 BY_TYPE(0x1.a934f0p+1f, 0x1.a934f0979a371p+1)

// The high parts are short enough that their product with any exponent is exact.
#define LN2_HIGH BY_TYPE(0x1.62e4p-1f, 0x1.62e42fefa38p-1)
#define LN2_LOW BY_TYPE(0x1.7f7d1cp-20f, 0x1.ef35793c7673p-45)
#define LOG10_2_HIGH BY_TYPE(0x1.344p-2f, 0x1.34413509f78p-2)
#define LOG10_2_LOW BY_TYPE(0x1.3509f8p-18f, 0x1.fef311f12b358p-46)

// a * b + c, with one rounding or two, whichever is faster.
HELPER real muladd(real a, real b, real c)
{
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

// a * b + c, for finite values, with no digit of the product lost where c cancels it. Cheap even without FMA.
real PURE fused(real a, real b, real c);

// A long polynomial runs as two chains in x^2, which halves its latency. Its last step, which decides the error, is
// still Horner's.
#define POLYNOMIAL(name, ...)                                                                                 \
    HELPER real name##_polynomial(real x)                                                                     \
    {                                                                                                         \
        const real terms[] = {__VA_ARGS__};                                                                   \
        const uint last = sizeof(terms) / sizeof(real) - 1, chains = last < 7 ? 1 : 2;                        \
        real sums[2] = {terms[0], terms[1]};                                                                  \
        _Pragma("unroll")                                                                                     \
        for (uint k = chains; k < last; k++)                                                                  \
            sums[k % chains] = muladd(sums[k % chains], chains == 1 ? x : x * x, terms[k]);                   \
        return muladd(chains == 1 ? sums[0] : muladd(sums[last % 2], x, sums[1 - last % 2]), x, terms[last]); \
    }
#include "polynomials.h"

// Each is one instruction on x86, and passes on a NaN in x.
HELPER real at_most(real x, real limit) { return x > limit ? limit : x; }
HELPER real at_least(real x, real limit) { return x < limit ? limit : x; }

// least <= x < limit, for positive bounds, in one comparison.
HELPER bool is_between(real x, real least, real limit)
{
    return as_word(x) - as_word(least) < as_word(limit) - as_word(least);
}

HELPER bool is_finite_nonzero(real x) { return (fabs(x) > 0) & (fabs(x) < INF); }

// Negates x if the top bit of `sign` is set.
HELPER real flip_sign(real x, word sign) { return as_real(as_word(x) ^ (sign & SIGN_MASK)); }

// 2^n, for a normal result.
HELPER real power_of_two(int n) { return as_real((word)(n + BIAS) << FRACTION_BITS); }

// |x| = significand * 2^exponent, with the significand in [1, 2).
struct parts {
    real significand;
    int exponent;
};

// For a finite x other than zero.
HELPER struct parts split(real x)
{
    bool is_denormal = fabs(x) < LEAST_NORMAL;
    word bits = as_word(fabs(x) * (is_denormal ? INTEGRAL : 1));
    int exponent = (int)(bits >> FRACTION_BITS) - (is_denormal ? BIAS + FRACTION_BITS : BIAS);
    return (struct parts){as_real((bits & FRACTION_MASK) | as_word(1)), exponent};
}

// A number with twice the digits: high + low.
struct pair {
    real high, low;
};

// For |large| >= |small|, or a `large` of zero.
HELPER struct pair ordered_sum(real large, real small)
{
    real high = large + small;
    return (struct pair){high, small - (high - large)};
}

HELPER struct pair exact_sum(real a, real b)
{
    real high = a + b, from_b = high - a;
    return (struct pair){high, (a - (high - from_b)) + (b - from_b)};
}

HELPER struct pair exact_product(real a, real b)
{
    real high = a * b;
    return (struct pair){high, fused(a, b, -high)};
}

HELPER struct pair times(struct pair a, real b)
{
    struct pair product = exact_product(a.high, b);
    return (struct pair){product.high, muladd(a.low, b, product.low)};
}

// The pair's value, rounded so that the last bit is set if it is inexact. It then rounds correctly to a narrower type.
HELPER real to_odd(struct pair x)
{
    bool is_too_far = (as_word(x.high) ^ as_word(x.low)) & SIGN_MASK;
    return fabs(x.low) > 0 ? as_real((as_word(x.high) - is_too_far) | 1) : x.high;
}
