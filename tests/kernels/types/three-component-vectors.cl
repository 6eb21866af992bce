// A float3 takes the room of a float4, but vload3 and vstore3 are packed.
//! global 19
//! arg packed: float[57] = i
//! arg padded: float[76] = 0
//! expect padded = i / 4 * 3 + 2, i / 4 * 3 + 1, i / 4 * 3, any
//! expect packed = 2 * i
kernel void test(global float *packed, global float3 *padded) {
    size_t me = get_global_id(0);
    float3 value = vload3(me, packed);
    padded[me] = value.zyx;
    vstore3(value * 2, me, packed);
}
