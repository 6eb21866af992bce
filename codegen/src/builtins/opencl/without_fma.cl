// Fused multiply-add, for processors that have no instruction for it. All of them have double.
// Compiled for: float, double

#include "real.h"

// The top half of the digits. Products of halves are exact, or too small for their rounding to matter.
HELPER real top_half(real x) { return as_real(as_word(x) & ~(word)0 << (FRACTION_BITS + 2) / 2); }

real PURE fused(real a, real b, real c)
{
    real a_top = top_half(a), a_rest = a - a_top, b_top = top_half(b), b_rest = b - b_top, product = a * b;
    real error = a_top * b_top - product + a_top * b_rest + a_rest * b_top + a_rest * b_rest;
    return (c + product) + error;
}

#ifdef TYPE_double

float OVERLOAD fma(float a, float b, float c) { return to_odd(exact_sum((double)a * b, c)); }

struct wide {
    ulong high, low;
};

// x >> count, with the last bit set if any that is lost was.
HELPER struct wide shift_sticky(struct wide x, int count)
{
    if (count >= 64) {
        x = (struct wide){0, x.high | (x.low != 0)};
        count = count > 127 ? 63 : count - 64;
    }
    ulong lost = x.low << 1 << (63 - count);
    return (struct wide){x.high >> count, x.high << 1 << (63 - count) | x.low >> count | (lost != 0)};
}

HELPER struct wide negate(struct wide x) { return (struct wide){-x.high - (x.low != 0), -x.low}; }

HELPER ulong digits_of(struct parts p) { return (as_ulong(p.significand) & FRACTION_MASK) | (FRACTION_MASK + 1); }

// Rounds x * 2^(exponent - 124), which is not zero.
HELPER double round_wide(struct wide x, int exponent)
{
    int top = x.high ? 127 - clz(x.high) : 63 - clz(x.low);
    int result_exponent = exponent - 124 + top < 1 - BIAS ? 1 - BIAS : exponent - 124 + top;
    // Keep the result's digits and two more.
    int excess = result_exponent - (exponent - 124) - FRACTION_BITS - 2;
    ulong digits = excess > 0 ? shift_sticky(x, excess).low : x.low << -excess;
    digits = (digits + 1 + (digits >> 2 & 1)) >> 2;
    return result_exponent > BIAS ? INF : as_double(((ulong)(result_exponent + BIAS - 1) << FRACTION_BITS) + digits);
}

// In 128-bit integers, where bit 124 is worth 2^exponent.
double OVERLOAD fma(double a, double b, double c)
{
    bool is_product_ordinary = is_finite_nonzero(a) & is_finite_nonzero(b);
    if (unlikely(!is_product_ordinary | !is_finite_nonzero(c)))
        return !is_product_ordinary ? a * b + c : c == 0 ? a * b : c;

    struct parts x = split(a), y = split(b), z = split(c);
    ulong left = digits_of(x) << 10, right = digits_of(y) << 10;
    int exponent = max(x.exponent + y.exponent, z.exponent);
    struct wide product =
        shift_sticky((struct wide){mul_hi(left, right), left * right}, exponent - x.exponent - y.exponent);
    struct wide addend = shift_sticky((struct wide){digits_of(z) << 8, 0}, exponent - z.exponent);

    ulong sign = as_ulong(a) ^ as_ulong(b);
    if ((sign ^ as_ulong(c)) & SIGN_MASK)
        addend = negate(addend);
    struct wide sum = {product.high + addend.high + (product.low + addend.low < addend.low), product.low + addend.low};
    sign ^= sum.high;
    if (sum.high & SIGN_MASK)
        sum = negate(sum);
    return sum.high | sum.low ? flip_sign(round_wide(sum, exponent), sign) : 0;
}

#endif
