// Rounding to integers, for processors before SSE4.1.
// Compiled for: float, double

#include "real.h"

real OVERLOAD rint(real x) { return fabs(x) < INTEGRAL ? copysign((fabs(x) + INTEGRAL) - INTEGRAL, x) : x; }

real OVERLOAD floor(real x) { return rint(x) > x ? rint(x) - 1 : rint(x); }

real OVERLOAD ceil(real x) { return -floor(-x); }

real OVERLOAD trunc(real x) { return copysign(floor(fabs(x)), x); }
