// Math functions whose results are exact or correctly rounded.
// Compiled for: float, double

#include "real.h"

real OVERLOAD round(real x) { return trunc(x + copysign(0.5f - EPSILON / 4, x)); }

real OVERLOAD fdim(real x, real y) { return x <= y ? 0 : x - y; }

// Between equal sizes the sign decides, and a NaN never wins.
real OVERLOAD maxmag(real x, real y) { return fabs(x) > fabs(y) | (fabs(x) == fabs(y) & x > y) | y != y ? x : y; }

real OVERLOAD minmag(real x, real y) { return fabs(x) < fabs(y) | (fabs(x) == fabs(y) & x < y) | y != y ? x : y; }

real OVERLOAD nan(word code) { return as_real(as_word(NAN) | (code & FRACTION_MASK)); }

real OVERLOAD nextafter(real x, real y)
{
    word next = x == 0 ? (as_word(y) & SIGN_MASK) | 1 : as_word(x) + ((x < y) == (x > 0) ? 1 : -1);
    return x != x | y != y ? x + y : x == y ? y : as_real(next);
}

real OVERLOAD fract(real x, private real *whole)
{
    real below = floor(x);
    *whole = below;
    return fabs(x) == INF | x == 0 ? copysign((real)0, x) : at_most(x - below, 1 - EPSILON / 2);
}

real OVERLOAD modf(real x, private real *whole)
{
    real truncated = trunc(x);
    *whole = truncated;
    return copysign(fabs(x) == INF ? 0 : x - truncated, x);
}

real OVERLOAD frexp(real x, private int *exponent)
{
    struct parts p = split(x);
    *exponent = is_finite_nonzero(x) ? p.exponent + 1 : 0;
    return is_finite_nonzero(x) ? copysign(0.5f * p.significand, x) : x;
}

int OVERLOAD ilogb(real x) { return is_finite_nonzero(x) ? split(x).exponent : x == 0 ? FP_ILOGB0 : INT_MAX; }

real OVERLOAD logb(real x) { return is_finite_nonzero(x) ? split(x).exponent : x == 0 ? -INF : fabs(x); }

HELPER int within(int n, int limit) { return n < -limit ? -limit : n > limit ? limit : n; }

// x * 2^n for an x near 1. The first product is exact, so a denormal result is rounded only once.
HELPER real scaled(real x, int n) { return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); }

real OVERLOAD ldexp(real x, int n)
{
    struct parts p = split(x);
    int exponent = within(p.exponent + within(n, 4 * BIAS), 2 * (BIAS - 1));
    return is_finite_nonzero(x) ? copysign(scaled(p.significand, exponent), x) : x;
}

// The bits of quotient that one step finds. Even an inexact division must come within one of it.
#define STEP_BITS BY_TYPE(18, 24)

// A remainder, which may be negative, and the low bits of its quotient.
struct division {
    real rest;
    uint quotient;
};

// For a quotient of up to STEP_BITS bits.
HELPER struct division divide_once(real dividend, real divisor)
{
    real rounded = dividend / divisor + ROUNDER;
    return (struct division){fused(ROUNDER - rounded, divisor, dividend), as_word(rounded) - as_word(ROUNDER)};
}

// Long division of positive numbers, with every remainder exact.
HELPER struct division divide_in_steps(real x, real y)
{
    if (!((x >= y) & (x < INF) & (y != 0)))
        return (struct division){x < y ? x : NAN, 0};
    struct parts dividend = split(x), divisor = split(y);
    struct division all = {dividend.significand, 0};
    int bits_left = dividend.exponent - divisor.exponent;
    do {
        int bits = bits_left < STEP_BITS ? bits_left : STEP_BITS;
        struct division step = divide_once(all.rest * power_of_two(bits), divisor.significand);
        all = (struct division){step.rest, (all.quotient << bits) + step.quotient};
        bits_left -= bits;
    } while (bits_left > 0);
    all.rest = scaled(all.rest, divisor.exponent);
    return all;
}

// |x| modulo |y|, or NaN.
HELPER struct division divide_exactly(real x, real y)
{
    real a = fabs(x), b = fabs(y), far = power_of_two(BIAS / 2);
    struct division d = divide_once(a, b);
    if (unlikely(!((a < b * (1 << STEP_BITS)) & (b > 1 / far) & (b < far))))
        d = divide_in_steps(a, b);
    return (struct division){fabs(d.rest < 0 ? d.rest + b : d.rest), d.quotient - (d.rest < 0)};
}

real OVERLOAD fmod(real x, real y) { return copysign(divide_exactly(x, y).rest, x); }

real OVERLOAD remquo(real x, real y, private int *low_quotient)
{
    struct division d = divide_exactly(x, y);
    real rest = d.rest, to_next = fabs(y) - rest;
    bool rounds_up = rest > to_next | (rest == to_next & d.quotient & 1);
    int low = (d.quotient + rounds_up) & 127;
    *low_quotient = (as_word(x) ^ as_word(y)) & SIGN_MASK ? -low : low;
    return flip_sign(rounds_up ? -to_next : rest, as_word(x));
}

real OVERLOAD remainder(real x, real y)
{
    int quotient;
    return remquo(x, y, &quotient);
}
