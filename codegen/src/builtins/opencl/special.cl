// The error and gamma functions.
// Compiled for: float, double

#include "exponential.h"

// erf = 1 - 1 / (1 + u)^16, where one polynomial gives u for every argument. Only the excess over 1 is carried through
// the squarings, scaled by the power that is still to come, so that small results keep their digits.
real OVERLOAD erf(real x)
{
    real a = at_most(fabs(x), BY_TYPE(4, 6)), excess = a * erf_polynomial(a);
#pragma unroll
    for (int power = 16; power > 1; power /= 2)
        excess = muladd(excess * (0.5f / power), excess, excess);
    return copysign(excess / (excess + 1), x);
}

real OVERLOAD erfc(real x)
{
    real a = at_most(fabs(x), BY_TYPE(10.25f, 28.0));
    real scaled = erfc_polynomial((a - 3) / (a + 3)) / muladd(a, 2, 1);
    real tail = exp_of_pair(exact_product(a, -a)) * scaled;
    return x < 0 ? 2 - tail : x == 0 ? 1 : tail;
}

// Stirling's series serves from here up.
#define STIRLING_LEAST 8

// gamma(x) = above / (below * (1 + excess)).
struct recurrence {
    real above, below, excess;
};

// Steps x to the nearest 1 + r. Every factor on the way is exact.
HELPER struct recurrence recur(real x)
{
    real n = rint(x), r = x - n, product = 1;
    for (int k = 0; k < (n > 0 ? n - 1 : 1 - n); k++)
        product *= n > 0 ? x - (k + 1) : x + k;
    return (struct recurrence){n > 0 ? product : 1, n > 0 ? 1 : product, r * gamma_polynomial(r)};
}

HELPER struct pair plus(struct pair a, struct pair b)
{
    struct pair sum = exact_sum(a.high, b.high);
    return ordered_sum(sum.high, sum.low + (a.low + b.low));
}

// log|gamma(x)| for |x| >= STIRLING_LEAST. A negative x is reflected: |gamma(x)| = pi / |x sinpi(x) gamma(-x)|.
HELPER struct pair log_gamma_far(real x)
{
    real a = fabs(x), inverse = 1 / a;
    struct pair log_less_1 = plus(log_as_pair(a), (struct pair){-1, 0});
    // (a - 1/2) (log(a) - 1) + log(2 pi) / 2 - 1/2 + the series.
    struct pair rest = {BY_TYPE(0x1.d67f1cp-1f, 0x1.d67f1c864beb5p-1) - 0.5f,
                        BY_TYPE(0x1.0c97d6p-26f, -0x1.65b5a1b7ff5dfp-55)};
    rest.low = muladd(inverse, stirling_polynomial(inverse * inverse), rest.low);
    struct pair sum = plus(times(log_less_1, a - 0.5f), rest);
    if (x < 0) {
        sum = plus(sum, log_as_pair(fabs(x * sinpi(x)) * INVERSE_PI));
        sum = (struct pair){-sum.high, -sum.low};
    }
    return sum;
}

HELPER bool is_pole(real x) { return (x <= 0) & (rint(x) == x); }

HELPER bool is_gamma_negative(real x) { return (x < 0) & (floor(0.5f * x) * 2 != floor(x)); }

real OVERLOAD tgamma(real x)
{
    if (unlikely(is_pole(x)))
        return x == 0 ? 1 / x : NAN;
    if (fabs(x) < STIRLING_LEAST) {
        struct recurrence steps = recur(x);
        return steps.above / (1 + steps.excess) / steps.below;
    }
    real size = exp_of_pair(log_gamma_far(at_most(x, 200)));
    return is_gamma_negative(x) ? -size : size;
}

real OVERLOAD lgamma_r(real x, private int *sign)
{
    *sign = x == 0 ? (as_word(x) ? -1 : 1) : is_pole(x) | x != x ? 0 : is_gamma_negative(x) ? -1 : 1;
    if (unlikely(is_pole(x) | x > INTEGRAL))
        return x > 0 ? x * (log(x) - 1) : INF;
    if (fabs(x) < STIRLING_LEAST) {
        struct recurrence steps = recur(x);
        real factors = log(fabs(steps.above * steps.below));
        return (x > 0.5f ? factors : -factors) - log1p(steps.excess);
    }
    return log_gamma_far(x).high;
}

real OVERLOAD lgamma(real x)
{
    int sign;
    return lgamma_r(x, &sign);
}
