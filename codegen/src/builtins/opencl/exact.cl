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

real OVERLOAD ldexp(real x, int n)
{
    struct parts p = split(x);
    int exponent = within(p.exponent + within(n, 4 * BIAS), 2 * (BIAS - 1));
    // The first product is exact, so a denormal result is rounded only once.
    real scaled = p.significand * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
    return is_finite_nonzero(x) ? copysign(scaled, x) : x;
}

// The bits of quotient that one step finds. Even an inexact division must come within one of it.
#define STEP_BITS BY_TYPE(18, 24)

// |x| modulo |y|, or NaN, and the low bits of the quotient. Long division, with every remainder exact.
HELPER real divide_exactly(real x, real y, private uint *quotient)
{
    *quotient = 0;
    if (!((fabs(x) >= fabs(y)) & (fabs(x) < INF) & (y != 0)))
        return fabs(x) < fabs(y) ? fabs(x) : NAN;

    struct parts dividend = split(x), divisor = split(y);
    real rest = dividend.significand;
    int bits_left = dividend.exponent - divisor.exponent;
    do {
        int step = bits_left < STEP_BITS ? bits_left : STEP_BITS;
        rest *= power_of_two(step);
        real rounded = rest / divisor.significand + ROUNDER;
        rest = fused(ROUNDER - rounded, divisor.significand, rest);
        *quotient = (*quotient << step) + (uint)(as_word(rounded) - as_word(ROUNDER));
        bits_left -= step;
    } while (bits_left > 0);

    *quotient -= rest < 0;
    rest = fabs(rest < 0 ? rest + divisor.significand : rest);
    return rest * power_of_two(divisor.exponent >> 1) * power_of_two(divisor.exponent - (divisor.exponent >> 1));
}

real OVERLOAD fmod(real x, real y)
{
    uint quotient;
    return copysign(divide_exactly(x, y, &quotient), x);
}

real OVERLOAD remquo(real x, real y, private int *low_quotient)
{
    uint quotient;
    real rest = divide_exactly(x, y, &quotient), to_next = fabs(y) - rest;
    bool rounds_up = rest > to_next | (rest == to_next & quotient & 1);
    int low = (quotient + rounds_up) & 127;
    *low_quotient = (as_word(x) ^ as_word(y)) & SIGN_MASK ? -low : low;
    return flip_sign(rounds_up ? -to_next : rest, as_word(x));
}

real OVERLOAD remainder(real x, real y)
{
    int quotient;
    return remquo(x, y, &quotient);
}
