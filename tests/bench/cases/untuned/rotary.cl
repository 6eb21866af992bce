// A language model's position code: each pair of features turns by an angle that grows with the token's place.
__kernel void rotary(__global half *features, int pairs, float base)
{
    int pair = get_global_id(0), token = get_global_id(2);
    size_t at = (token * get_global_size(1) + get_global_id(1)) * pairs + pair;
    float cosine, sine = sincos(token % 64 * pow(base, -(float)pair / pairs), &cosine);
    float2 old = vload_half2(at, features);
    vstore_half2((float2)(old.x * cosine - old.y * sine, old.x * sine + old.y * cosine), at, features);
}
