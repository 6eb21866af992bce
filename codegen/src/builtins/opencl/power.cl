// Powers and roots.
// Compiled for: float, double

#include "exponential.h"

HELPER bool is_ordinary(real x, real y) { return (x > 0) & (x < INF) & (fabs(y) < INF); }

// Corrects `power`, the general formula's |x|^y, where x is zero or NaN or where either is infinite.
HELPER real at_extremes(real power, real x, real y)
{
    real limit = (fabs(x) < 1) == (y < 0) ? INF : 0;
    return x != x | y != y ? NAN : is_finite_nonzero(x) & (fabs(y) < INF) ? power : limit;
}

real OVERLOAD pow(real x, real y)
{
    // Squaring is common enough to deserve this test, which a constant y removes.
    if (unlikely(y == 2))
        return x * x;
    real power = exp_of_pair(times(log_as_pair(fabs(x)), y));
    if (unlikely(!is_ordinary(x, y))) {
        bool is_integer = trunc(y) == y, is_odd = is_integer & (trunc(0.5f * y) != 0.5f * y);
        power = at_extremes(power, x, y);
        power = is_odd ? copysign(power, x) : !is_integer & (x < 0) & (x > -INF) ? NAN : power;
        power = y == 0 | x == 1 | (x == -1 & fabs(y) == INF) ? 1 : power;
    }
    return power;
}

real OVERLOAD powr(real x, real y)
{
    real power = exp_of_pair(times(log_as_pair(x), y));
    if (unlikely(!is_ordinary(x, y)))
        power = x < 0 | y == 0 | x == 1 ? NAN : at_extremes(power, x, y);
    return power;
}

// An int may have more digits than a float.
HELPER struct pair as_pair(int n) { return ordered_sum(n & -256, n & 255); }

real OVERLOAD pown(real x, int n)
{
    if (unlikely(n == 2))
        return x * x;
    struct pair logarithm = log_as_pair(fabs(x)), y = as_pair(n), product = times(logarithm, y.high);
    product.low = muladd(logarithm.high, y.low, product.low);
    real power = at_extremes(exp_of_pair(product), x, y.high);
    return n == 0 ? 1 : n & 1 ? copysign(power, x) : power;
}

real OVERLOAD rootn(real x, int n)
{
    struct pair logarithm = log_as_pair(fabs(x));
    real divisor = n, high = logarithm.high / divisor;
    real low = (fused(-high, divisor, logarithm.high) + logarithm.low) / divisor;
    real root = at_extremes(exp_of_pair((struct pair){high, low}), x, divisor);
    return n & 1 ? copysign(root, x) : n == 0 | x < 0 ? NAN : root;
}

real OVERLOAD cbrt(real x)
{
    struct parts p = split(x);
    // The offset keeps the dividend positive, so that the division rounds down.
    int third = (int)((uint)(p.exponent + 3 * BIAS) / 3) - BIAS, rest = p.exponent - 3 * third;
    real cube = p.significand * power_of_two(rest);
    real root = cbrt_polynomial(p.significand) * (rest == 0 ? 1 : rest == 1 ? 1.259921f : 1.587401f);
#pragma unroll
    for (int step = 0; step < BY_TYPE(1, 2); step++)
        root = muladd(cube / (root * root) - root, (real)1 / 3, root);
    return is_finite_nonzero(x) ? copysign(root * power_of_two(third), x) : x;
}
