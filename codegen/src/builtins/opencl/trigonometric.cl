// Sine, cosine and tangent.
// Compiled for: float, double

#include "real.h"

// An angle of `rest` plus a number of right angles, of which only the low two bits count.
struct angle {
    real rest;
    word quadrant;
};

// The binary digits of 2 / pi, after a word of zeros.
static constant word TWO_OVER_PI[] = {
#ifdef TYPE_double
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
#else
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
#endif
};

// pi / 4 as a fraction of a word.
#define QUARTER_PI_DIGITS BY_TYPE(0xc90fdaa2u, 0xc90fdaa22168c235ul)

// The top word of (high, low) << count.
HELPER word shift_in(word high, word low, uint count) { return high << count | (low >> 1) >> (WORD_BITS - 1 - count); }

// For x >= LARGE_ANGLE. Multiplies by the three words of 2 / pi that are neither whole turns nor too small to matter.
HELPER struct angle reduce_large(real x)
{
    word digits = (as_word(x) & FRACTION_MASK) | (FRACTION_MASK + 1);
    uint start = (uint)(as_word(x) >> FRACTION_BITS) - BIAS - FRACTION_BITS + WORD_BITS - 2, skip = start % WORD_BITS;
    constant word *table = TWO_OVER_PI + start / WORD_BITS;
    word first = shift_in(table[0], table[1], skip), second = shift_in(table[1], table[2], skip);
    word carried = mul_hi(digits, shift_in(table[2], table[3], skip));
    word low = digits * second + carried, high = digits * first + mul_hi(digits, second) + (low < carried);

    // Two bits count right angles. A fraction of a half or more belongs to the next one, and is negative.
    word fraction = shift_in(high, low, 2), sign = (signed_word)fraction >> (WORD_BITS - 1);
    uint zeros = clz((fraction ^ sign) | 1);
    word radians = mul_hi(shift_in(fraction ^ sign, (low << 2) ^ sign, zeros), QUARTER_PI_DIGITS);
    real rest = flip_sign((signed_word)(radians >> 1) * power_of_two(2 - WORD_BITS - (int)zeros), sign);
    return (struct angle){x < INF ? rest : NAN, (high >> (WORD_BITS - 2)) - sign};
}

// x - n pi.
HELPER real less_half_turns(real x, real n) { return fused(n, -PI_LOWEST, fused(n, -PI_LOW, fused(n, -PI, x))); }

// sin(x + quadrants * pi / 2) for x >= 0 and `quadrants` 0 or 1. One polynomial covers half a turn.
HELPER real shifted_sine(real x, word quadrants)
{
    real rounded = quadrants ? muladd(x, INVERSE_PI, 0.5f) + ROUNDER : muladd(x, INVERSE_PI, ROUNDER);
    real r = less_half_turns(x, rounded - ROUNDER - 0.5f * quadrants);
    word half_turns = as_word(rounded);
    if (unlikely(x >= LARGE_ANGLE)) {
        struct angle reduced = reduce_large(x);
        word quadrant = reduced.quadrant + quadrants;
        r = quadrant & 1 ? PI / 2 - fabs(reduced.rest) : reduced.rest;
        half_turns = quadrant >> 1;
    }
    real square = r * r;
    return flip_sign(muladd(r * square, sin_wide_polynomial(square), r), half_turns << (WORD_BITS - 1));
}

real OVERLOAD sin(real x) { return flip_sign(shifted_sine(fabs(x), 0), as_word(x)); }

real OVERLOAD cos(real x) { return shifted_sine(fabs(x), 1); }

// For x >= 0.
HELPER struct angle reduce(real x)
{
    real rounded = muladd(x, 2 * INVERSE_PI, ROUNDER);
    struct angle reduced = {less_half_turns(x, 0.5f * (rounded - ROUNDER)), as_word(rounded)};
    if (unlikely(x >= LARGE_ANGLE))
        reduced = reduce_large(x);
    return reduced;
}

// The angle x * pi, for x >= 0. Whole turns and right angles come off exactly.
HELPER struct angle reduce_half_turns(real x)
{
    real within_turn = x - 2 * rint(0.5f * x), rounded = muladd(within_turn, 2, ROUNDER);
    real rest = muladd(rounded - ROUNDER, -0.5f, within_turn);
    return (struct angle){muladd(rest, PI, rest * PI_LOW), as_word(rounded)};
}

// The sine and the cosine.
HELPER real2 on_circle(struct angle a)
{
    real square = a.rest * a.rest;
    real sine = muladd(a.rest * square, sin_polynomial(square), a.rest),
         cosine = muladd(square, cos_polynomial(square), 1);
    bool is_odd = a.quadrant & 1;
    return (real2)(flip_sign(is_odd ? cosine : sine, a.quadrant << (WORD_BITS - 2)),
                   flip_sign(is_odd ? sine : cosine, (a.quadrant + 1) << (WORD_BITS - 2)));
}

real OVERLOAD sincos(real x, private real *cosine)
{
    real2 point = on_circle(reduce(fabs(x)));
    *cosine = point.y;
    return flip_sign(point.x, as_word(x));
}

real OVERLOAD tan(real x)
{
    real2 point = on_circle(reduce(fabs(x)));
    return flip_sign(point.x / point.y, as_word(x));
}

// Adding zero makes every zero positive, which gives each of these the signs that the specification lists.
HELPER real2 on_circle_pi(real x) { return on_circle(reduce_half_turns(fabs(x))) + (real)0; }

real OVERLOAD sinpi(real x) { return flip_sign(on_circle_pi(x).x, as_word(x)); }

real OVERLOAD cospi(real x) { return on_circle_pi(x).y; }

real OVERLOAD tanpi(real x)
{
    real2 point = on_circle_pi(x);
    return flip_sign(point.x / point.y, as_word(x));
}
