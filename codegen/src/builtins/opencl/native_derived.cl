// The other native_ and half_ functions. They are apart from native.cl so that a device can replace what they call.

#include "real.h"

float OVERLOAD native_exp(float x) { return native_exp2(x * LOG2_E); }
float OVERLOAD native_exp10(float x) { return native_exp2(x * LOG2_10); }
float OVERLOAD native_log(float x) { return native_log2(x) * LN2; }
float OVERLOAD native_log10(float x) { return native_log2(x) * (LOG10_2_HIGH + LOG10_2_LOW); }
float OVERLOAD native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }
float OVERLOAD native_tan(float x) { return native_sin(x) / native_cos(x); }
float OVERLOAD native_divide(float x, float y) { return x * native_recip(y); }

// pow under relaxed math, which is undefined for a negative x unless y is an integer.
float OVERLOAD relaxed_pow(float x, float y)
{
    if (unlikely(y == 2))
        return x * x;
    float power = y == 0 ? 1 : native_exp2(y * log2(fabs(x)));
    if (unlikely(x < 0))
        power = trunc(y) != y ? NAN : trunc(0.5f * y) != 0.5f * y ? -power : power;
    return power;
}

float OVERLOAD half_exp(float x) { return native_exp(x); }
float OVERLOAD half_exp2(float x) { return native_exp2(x); }
float OVERLOAD half_exp10(float x) { return native_exp10(x); }
float OVERLOAD half_sqrt(float x) { return native_sqrt(x); }
float OVERLOAD half_recip(float x) { return native_recip(x); }
float OVERLOAD half_divide(float x, float y) { return x / y; }

// These have a relative bound, which the native functions miss near their zeros.
float OVERLOAD half_log(float x) { return log(x); }
float OVERLOAD half_log2(float x) { return log2(x); }
float OVERLOAD half_log10(float x) { return log10(x); }
float OVERLOAD half_powr(float x, float y) { return powr(x, y); }
float OVERLOAD half_sin(float x) { return sin(x); }
float OVERLOAD half_cos(float x) { return cos(x); }
float OVERLOAD half_tan(float x) { return tan(x); }
