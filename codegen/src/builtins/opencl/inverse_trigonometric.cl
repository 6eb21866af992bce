// Inverse sine, cosine and tangent, in radians and in half turns.
// Compiled for: float, double

#include "real.h"

// `count` right angles less x.
HELPER real right_angles_less(real count, real x) { return count * (PI / 2) - (x - count * (PI_LOW / 2)); }

// asin(x) for x up to 1/2; above that, acos(x) / 2.
HELPER real small_arc(real x)
{
    bool is_large = x > 0.5f;
    real square = is_large ? muladd(x, -0.5f, 0.5f) : x * x, sine = is_large ? sqrt(square) : x;
    return muladd(sine * square, asin_polynomial(square), sine);
}

real OVERLOAD asin(real x)
{
    real arc = small_arc(fabs(x));
    return copysign(fabs(x) > 0.5f ? right_angles_less(1, 2 * arc) : arc, x);
}

real OVERLOAD acos(real x)
{
    real arc = small_arc(fabs(x));
    bool is_large = fabs(x) > 0.5f;
    return right_angles_less(is_large ? 1 - copysign((real)1, x) : 1, copysign(arc, x) * (is_large ? -2 : 1));
}

// atan(t) for t in [0, 1].
HELPER real first_octant(real t) { return muladd(t * (t * t), atan_polynomial(t * t), t); }

real OVERLOAD atan(real x)
{
    bool is_steep = fabs(x) > 1;
    real arc = first_octant(is_steep ? 1 / fabs(x) : fabs(x));
    return copysign(is_steep ? right_angles_less(1, arc) : arc, x);
}

real OVERLOAD atan2(real y, real x)
{
    bool is_steep = fabs(y) > fabs(x);
    real ratio = (is_steep ? fabs(x) : fabs(y)) / (is_steep ? fabs(y) : fabs(x));
    // Two zeros and two infinities have no quotient.
    ratio = fabs(x) != fabs(y) ? ratio : x == 0 ? 0 : 1;
    real arc = flip_sign(first_octant(ratio), as_word(x));
    return copysign(right_angles_less(is_steep ? 1 : 1 - copysign((real)1, x), is_steep ? arc : -arc), y);
}

// A division, so that right angles come out exact.
real OVERLOAD asinpi(real x) { return asin(x) / PI; }
real OVERLOAD acospi(real x) { return acos(x) / PI; }
real OVERLOAD atanpi(real x) { return atan(x) / PI; }
real OVERLOAD atan2pi(real y, real x) { return atan2(y, x) / PI; }
