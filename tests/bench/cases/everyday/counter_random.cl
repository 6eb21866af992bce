// A counter-based generator: rounds of wide multiplications on four words.
__kernel void counter_random(__global uint4 *out, uint key)
{
    uint4 c = (uint4)(get_global_id(0), 1, 2, 3);
    for (int round = 0; round < 10; round++) {
        c = (uint4)(mul_hi(0xCD9E8D57u, c.z) ^ c.y ^ key, 0xCD9E8D57u * c.z, mul_hi(0xD2511F53u, c.x) ^ c.w, 0xD2511F53u * c.x);
        key += 0x9E3779B9u;
    }
    out[get_global_id(0)] = c;
}
