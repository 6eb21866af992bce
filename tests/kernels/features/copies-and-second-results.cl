// Built-ins that take pointers: group copies, vector loads, and math with a second result.
//! global 16
//! local 8
//! arg in: float[48] = i + 0.25
//! arg out: float[16]
//! arg exponents: int[16]
//! expect out = in[i / 8 * 16 + i % 8 * 2] + 3 * i + 2
//! expect exponents = sum(k, 7, 3 * i + 1 >= 1 << k)
kernel void test(global const float *in, global float *out, global int *exponents)
{
    local float even[8];
    size_t i = get_global_id(0);
    event_t copy = async_work_group_strided_copy(even, in + 16 * get_group_id(0), 8, 2, 0);
    wait_group_events(1, &copy);
    float3 three = vload3(i, in);
    float whole;
    modf(three.z, &whole);
    frexp(three.y, exponents + i);
    out[i] = even[get_local_id(0)] + whole;
}
