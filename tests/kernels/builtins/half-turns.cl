// On the axes and at infinity, the specification gives exact results.
//! global 1
//! arg in: float[3] = 0, 1, 1e38
//! arg out: float[8]
//! expect out = 0.5, -0.5, 1, 0.75, 0.25, 0.5, 0.5, 0.5
kernel void test(global float *in, global float8 *out) {
    float zero = in[0], one = in[1], infinity = in[2] * 10;
    *out = (float8)(atan2pi(one, -zero), atan2pi(-one, zero), atan2pi(zero, -one), atan2pi(infinity, -infinity),
                    atan2pi(infinity, infinity), atanpi(infinity), acospi(zero), asinpi(one));
}
