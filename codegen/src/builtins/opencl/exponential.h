// The cores of exp and log, which other functions are built from.

#pragma once
#include "real.h"

// Past these, e^x is infinite or zero.
#define EXP_MOST BY_TYPE(89.0f, 710.0)
#define EXP_LEAST BY_TYPE(-104.0f, -746.0)

// Like ROUNDER, but leaves twice the exponent's bias in the low bits too.
#define EXPONENT_ROUNDER (ROUNDER + 2 * BIAS)

// x * 2^n, where `rounded` is n + EXPONENT_ROUNDER. In two steps, it overflows and underflows as it should.
HELPER real scale_by(real x, real rounded)
{
    word first = (as_word(rounded) << (FRACTION_BITS - 1)) & ~FRACTION_MASK;
    word second = (as_word(rounded) << FRACTION_BITS) - first;
    return x * as_real(first) * as_real(second);
}

// x - n log(2).
HELPER real less_octaves(real x, real n) { return muladd(n, -LN2_LOW, muladd(n, -LN2_HIGH, x)); }

HELPER real exp_near_zero(real r) { return muladd(muladd(exp_polynomial(r), r, 1), r, 1); }

HELPER real exp_of_pair(struct pair x)
{
    real high = at_least(at_most(x.high, EXP_MOST), EXP_LEAST), low = high == x.high ? x.low : 0;
    real rounded = muladd(high, LOG2_E, EXPONENT_ROUNDER), n = rounded - EXPONENT_ROUNDER;
    return scale_by(exp_near_zero(muladd(n, -LN2_HIGH, high) + muladd(n, -LN2_LOW, low)), rounded);
}

// x = (1 + fraction) * 2^exponent, with 1 + fraction between sqrt(1/2) and sqrt(2).
struct octaves {
    real fraction, exponent;
};

// For a positive normal x. `offset` is added to the exponent.
HELPER struct octaves octaves_of_normal(real x, real offset)
{
    word root_of_half = as_word((real)M_SQRT1_2);
    word shifted = as_word(x) + (as_word(1) - root_of_half);
    // Vector units cannot convert 64-bit integers, so the exponent goes into the low bits of a number.
    real exponent = as_real(shifted >> FRACTION_BITS | as_word(INTEGRAL)) + (offset - (INTEGRAL + BIAS));
    return (struct octaves){as_real((shifted & FRACTION_MASK) + root_of_half) - 1, exponent};
}

// Where the logarithm is infinite or NaN, so is the exponent.
HELPER struct octaves octaves_of(real x)
{
    real offset = 0;
    if (unlikely(!is_between(x, LEAST_NORMAL, INF))) {
        offset = x == 0 ? -INF : x == INF ? INF : x > 0 ? -FRACTION_BITS : NAN;
        x *= INTEGRAL;
    }
    return octaves_of_normal(x, offset);
}

// log(1 + f) - f, for the fraction of `struct octaves`.
HELPER real log_tail(real f)
{
#ifdef TYPE_double
    real s = f / (2 + f), square = s * s, half_f = 0.5 * f;
    return muladd(s, muladd(square, log_polynomial(square), half_f * f), -half_f * f);
#else
    return f * f * log_polynomial(f);
#endif
}

// log(x) with about ten more bits, for a finite positive x: 2 atanh(s), where s = f / (2 + f).
HELPER struct pair log_as_pair(real x)
{
    struct octaves o = octaves_of(x);
    struct pair divisor = ordered_sum(2, o.fraction);
    real inverse = 1 / divisor.high, s = o.fraction * inverse;
    real s_low = muladd(-s, divisor.low, fused(-s, divisor.high, o.fraction)) * inverse;

    struct pair square = exact_product(s, s), cube = times(square, s);
    struct pair term = times(cube, (real)2 / 3);
    real rest =
        muladd(square.high, log_extended_polynomial(square.high), BY_TYPE(-0x1.555556p-26f, 0x1.5555555555555p-55));
    real low = muladd(cube.high, rest, muladd(2 * s_low, 1 + square.high, term.low));

    struct pair first = ordered_sum(o.exponent * LN2_HIGH, 2 * s), second = ordered_sum(first.high, term.high);
    return ordered_sum(second.high, muladd(o.exponent, LN2_LOW, first.low + second.low + low));
}
