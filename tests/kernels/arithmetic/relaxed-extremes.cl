// Relaxed math may lose digits, but infinities, NaNs and large arguments still give what they should.
//! options -cl-fast-relaxed-math
//! may-skip llvm-spirv
//! global 16
//! arg zero: float = 0
//! arg x: float[16] = 100 + 20 * i
//! arg out: float[192]
//! expect out within 0.01 = 0, x[i / 12], 3, 1, 1, 1, 0, 1, 0, 2, 1, 1
kernel void test(float zero, global const float *x, global float *out) {
    float large = x[get_global_id(0)], infinite = 1 / zero, angle = large * large * large * large;
    out += 12 * get_global_id(0);
    out[0] = -large / (1 + exp(large));
    out[1] = large / (1 + exp(-large));
    out[2] = max(min(infinite, 3.0f), fmax(-infinite, 1.0f));
    out[3] = isinf(infinite) && isnan(sqrt(zero - 1)) && !isfinite(log(zero));
    out[4] = tanh(large * large);
    out[5] = large < INFINITY;
    out[6] = pow(zero, large) + exp(log(zero));
    out[7] = pow(large, zero);
    out[8] = normalize((float3)(zero)).x + sqrt(zero);
    out[9] = fmin(sqrt(zero - 1), 2.0f);
    out[10] = fabs(sin(angle)) <= 1.001f;
    out[11] = fabs(native_cos(-angle)) <= 1.001f;
}
