// Exponentials and logarithms.
// Compiled for: float, double

#include "exponential.h"

real OVERLOAD exp(real x)
{
    x = at_least(at_most(x, EXP_MOST), EXP_LEAST);
    real rounded = muladd(x, LOG2_E, EXPONENT_ROUNDER);
    return scale_by(exp_near_zero(less_octaves(x, rounded - EXPONENT_ROUNDER)), rounded);
}

real OVERLOAD exp2(real x)
{
    x = at_least(at_most(x, BIAS + 2), -(BIAS + FRACTION_BITS + 2));
    real rounded = x + EXPONENT_ROUNDER, r = x - (rounded - EXPONENT_ROUNDER);
    return scale_by(muladd(exp2_polynomial(r), r, 1), rounded);
}

real OVERLOAD exp10(real x)
{
    x = at_least(at_most(x, EXP_MOST * LOG10_E), EXP_LEAST * LOG10_E);
    real rounded = muladd(x, LOG2_10, EXPONENT_ROUNDER), n = rounded - EXPONENT_ROUNDER;
    real r = muladd(n, -LOG10_2_LOW, muladd(n, -LOG10_2_HIGH, x));
    return scale_by(muladd(exp10_polynomial(r), r, 1), rounded);
}

real OVERLOAD expm1(real x)
{
    real bounded = at_least(at_most(x, EXP_MOST), -40);
    real rounded = muladd(bounded, LOG2_E, ROUNDER + (BIAS - 1)), n = rounded - (ROUNDER + (BIAS - 1));
    real r = less_octaves(bounded, n), near_zero = muladd(r * r, expm1_polynomial(r), r);
    // Half of 2^n, which unlike 2^n is finite wherever the result is.
    real scale = as_real(as_word(rounded) << FRACTION_BITS);
    return fabs(x) < EPSILON / 4 ? x : 2 * muladd(scale, near_zero, scale - 0.5f);
}

real OVERLOAD log(real x)
{
    struct octaves o = octaves_of(x);
    return muladd(o.exponent, LN2, o.fraction + log_tail(o.fraction));
}

real OVERLOAD log2(real x)
{
    struct octaves o = octaves_of(x);
    return o.exponent + muladd(o.fraction, LOG2_E, log_tail(o.fraction) * LOG2_E);
}

real OVERLOAD log10(real x)
{
    struct octaves o = octaves_of(x);
    real low = muladd(log_tail(o.fraction), LOG10_E, o.exponent * LOG10_2_LOW);
    return muladd(o.exponent, LOG10_2_HIGH, muladd(o.fraction, LOG10_E, low));
}

real OVERLOAD log1p(real x)
{
    real sum = 1 + x;
    struct octaves o = octaves_of_normal(sum, 0);
    // With no octaves to take off, x itself is the exact fraction. Otherwise, add what rounding the sum lost.
    bool is_near_zero = o.exponent == 0;
    real fraction = is_near_zero ? x : o.fraction, lost = is_near_zero ? 0 : (x - (sum - 1)) / sum;
    real result = muladd(o.exponent, LN2_HIGH, fraction + (log_tail(fraction) + muladd(o.exponent, LN2_LOW, lost)));
    real at_edge = sum == 0 ? -INF : x, special = sum < 0 ? NAN : at_edge;
    return is_finite_nonzero(x) & (sum > 0) ? result : special;
}
