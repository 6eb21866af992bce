// The common and geometric functions, and the roots that they need.
// Compiled for: float, double

#include "real.h"

real OVERLOAD degrees(real x) { return x * (real)(180 / M_PI); }

real OVERLOAD radians(real x) { return x * (real)(M_PI / 180); }

real OVERLOAD mix(real x, real y, real a) { return muladd(y - x, a, x); }

real OVERLOAD step(real edge, real x) { return x < edge ? 0 : 1; }

real OVERLOAD smoothstep(real low, real high, real x)
{
    real t = clamp((x - low) / (high - low), (real)0, (real)1);
    return t * t * muladd(t, -2, 3);
}

real OVERLOAD sign(real x) { return x != x ? 0 : x == 0 ? x : copysign((real)1, x); }

#ifdef TYPE_double
double OVERLOAD rsqrt(double x) { return 1 / sqrt(x); }
#else
float PURE estimate_rsqrt(float x);

// One third-order step takes the estimate's 12 bits to full precision.
float OVERLOAD rsqrt(float x)
{
    float estimate = estimate_rsqrt(x), error = muladd(-x * estimate, estimate, 1);
    // The estimate is infinite or NaN for zero, denormal and negative numbers, and zero for infinity.
    if (unlikely(!(fabs(error) < 1)))
        return 1 / sqrt(x);
    return muladd(estimate * error, muladd(error, 0.375f, 0.5f), estimate);
}
#endif

real OVERLOAD dot(real a, real b) { return a * b; }
real OVERLOAD dot(real2 a, real2 b) { return muladd(a.y, b.y, a.x * b.x); }
real OVERLOAD dot(real3 a, real3 b) { return muladd(a.z, b.z, dot(a.xy, b.xy)); }
real OVERLOAD dot(real4 a, real4 b) { return muladd(a.w, b.w, dot(a.xyz, b.xyz)); }

real3 OVERLOAD cross(real3 a, real3 b)
{
#pragma OPENCL FP_CONTRACT ON
    return a.yzx * b.zxy - a.zxy * b.yzx;
}

real4 OVERLOAD cross(real4 a, real4 b) { return (real4)(cross(a.xyz, b.xyz), 0); }

// A sum of squares outside this range has overflowed, or lost digits to underflow. Scaling brings it back.
HELPER bool is_safe_sum(real sum) { return (sum >= BY_TYPE(0x1p-100f, 0x1p-960)) & (sum < INF); }
#define MAGNIFY BY_TYPE(0x1p100f, 0x1p600)
#define SHRINK BY_TYPE(0x1p-70f, 0x1p-600)

real OVERLOAD length(real x) { return fabs(x); }
real OVERLOAD distance(real a, real b) { return fabs(a - b); }
real OVERLOAD normalize(real x) { return x != x ? x : sign(x); }

#define VECTOR_FUNCTIONS(vector)                                                                  \
    real OVERLOAD length(vector v)                                                                \
    {                                                                                             \
        real sum = dot(v, v);                                                                     \
        if (unlikely(!is_safe_sum(sum))) {                                                        \
            v *= sum < 1 ? MAGNIFY : SHRINK;                                                      \
            return sqrt(dot(v, v)) * (sum < 1 ? 1 / MAGNIFY : 1 / SHRINK);                        \
        }                                                                                         \
        return sqrt(sum);                                                                         \
    }                                                                                             \
                                                                                                  \
    real OVERLOAD distance(vector a, vector b) { return length(a - b); }                          \
                                                                                                  \
    vector OVERLOAD normalize(vector v)                                                           \
    {                                                                                             \
        real sum = dot(v, v);                                                                     \
        if (unlikely(!is_safe_sum(sum))) {                                                        \
            vector scaled = v * (sum < 1 ? MAGNIFY : SHRINK);                                     \
            bool has_infinity = dot(scaled, scaled) == INF;                                       \
            scaled = has_infinity ? copysign(fabs(v) == INF ? (vector)1 : (vector)0, v) : scaled; \
            real inverse = 1 / sqrt(at_least(dot(scaled, scaled), LEAST_NORMAL));                 \
            /* Shrinking comes last, or small elements would lose digits. */                      \
            return sum < 1 | has_infinity ? scaled * inverse : v * inverse * SHRINK;              \
        }                                                                                         \
        return v * (1 / sqrt(sum));                                                               \
    }

VECTOR_FUNCTIONS(real2)
VECTOR_FUNCTIONS(real3)
VECTOR_FUNCTIONS(real4)

real OVERLOAD hypot(real x, real y) { return fabs(x) == INF | fabs(y) == INF ? INF : length((real2)(x, y)); }

#ifndef TYPE_double
#define FAST_FUNCTIONS(vector)                                                      \
    float OVERLOAD fast_length(vector v) { return half_sqrt(dot(v, v)); }           \
    float OVERLOAD fast_distance(vector a, vector b) { return fast_length(a - b); } \
    vector OVERLOAD fast_normalize(vector v) { return v * native_rsqrt(dot(v, v) < FLT_MIN ? 1 : dot(v, v)); }

FAST_FUNCTIONS(float)
FAST_FUNCTIONS(float2)
FAST_FUNCTIONS(float3)
FAST_FUNCTIONS(float4)
#endif
