// Hyperbolic functions and their inverses.
// Compiled for: float, double

#include "exponential.h"

// (e^x + sign * e^-x) / 2 for x >= 0. With x = n log(2) + r, it is a sum of multiples of cosh(r) and sinh(r).
HELPER real half_sum(real x, real sign)
{
    x = at_most(x, EXP_MOST + 0.6f);
    real rounded = muladd(x, LOG2_E, ROUNDER), n = rounded - ROUNDER;
    real r = less_octaves(x, n), square = r * r;
    real sinh_r = muladd(r * square, sinh_polynomial(square), r), cosh_r_less_1 = square * cosh_polynomial(square);

    // 2^n / 8 and 2^-n / 8, so that the first is finite. The second stops shrinking once it is negligible.
    real rising = as_real(as_word(0.125f) + (as_word(rounded) << FRACTION_BITS));
    real falling = sign * as_real(as_word(0.125f) - (as_word(at_most(rounded, ROUNDER + 64)) << FRACTION_BITS));
    real even = rising + falling;
    return 4 * (even + muladd(rising - falling, sinh_r, even * cosh_r_less_1));
}

real OVERLOAD sinh(real x) { return fabs(x) < EPSILON ? x : copysign(half_sum(fabs(x), -1), x); }

real OVERLOAD cosh(real x) { return half_sum(fabs(x), 1); }

real OVERLOAD tanh(real x)
{
    real growth = expm1(2 * at_most(fabs(x), 20));
    return copysign(growth / (growth + 2), x);
}

// Past this, both inverses are log(2x) to the last digit.
#define FAR (2 * INTEGRAL)

real OVERLOAD asinh(real x)
{
    real a = fabs(x), excess = a * a / (1 + sqrt(muladd(a, a, 1)));
    return copysign(log1p(a > FAR ? a : a + excess) + (a > FAR ? LN2 : 0), x);
}

real OVERLOAD acosh(real x)
{
    real t = x < 1 ? NAN : x - 1;
    return log1p(x > FAR ? t : t + sqrt(muladd(t, t, 2 * t))) + (x > FAR ? LN2 : 0);
}

real OVERLOAD atanh(real x)
{
    real a = fabs(x);
    return copysign(0.5f * log1p(a > 1 ? NAN : 2 * a / (1 - a)), x);
}
