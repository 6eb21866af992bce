// The functions of half that computing in float and rounding would get wrong.

#include "real.h"

float OVERLOAD fract(float x, private float *whole);

half OVERLOAD nan(ushort code) { return as_half((ushort)(0x7e00 | (code & 0x1ff))); }

half OVERLOAD nextafter(half x, half y)
{
    float from = x, to = y;
    ushort next = from == 0 ? (as_ushort(y) & 0x8000) | 1 : as_ushort(x) + ((from < to) == (from > 0) ? 1 : -1);
    return from != from ? x : from == to | to != to ? y : as_half(next);
}

half OVERLOAD fract(half x, private half *whole)
{
    float below, fraction = fract((float)x, &below);
    *whole = below;
    return at_most(fraction, 0x1.ffcp-1f);
}

// The product is exact in float. The sum is rounded to odd, which keeps the second rounding right.
half OVERLOAD fma(half a, half b, half c) { return to_odd(exact_sum((float)a * (float)b, c)); }
