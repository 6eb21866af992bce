// Saturating conversions to bytes and shorts, at ties, at their limits and far beyond those of `int`.
//! global 48
//! arg in: float[12] = 2.5, -2.5, 254.5, 255.5, -128.5, 32767.5, 65535.4, 3e9, -3e9, 1.0 / 0, -1.0 / 0, 0.0 / 0
//! arg bytes: uchar[48]
//! arg chars: char[48]
//! arg shorts: short[48]
//! arg known: ushort[48]
//! expect bytes = 2, 0, 254, 255, 0, 255, 255, 255, 0, 255, 0, 0
//! expect chars = 2, -3, 127, 127, -128, 127, 127, 127, -128, 127, -128, 0
//! expect shorts = 2, -2, 254, 256, -128, 32767, 32767, 32767, -32768, 32767, -32768, 0
//! expect known = 0, 0, 65535
kernel void test(global const float *in, global uchar *bytes, global char *chars, global short *shorts, global ushort *known)
{
    size_t me = get_global_id(0);
    float x = in[me % 12];
    bytes[me] = convert_uchar_sat_rte(x);
    chars[me] = convert_char_sat_rtn(x);
    shorts[me] = convert_short_sat_rte(x);
    ushort3 constants = convert_ushort3_sat_rte((float3)(NAN, -3e9f, 3e9f));
    known[me] = me % 3 == 0 ? constants.x : me % 3 == 1 ? constants.y : constants.z;
}
