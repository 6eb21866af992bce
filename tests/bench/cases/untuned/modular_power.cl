// Powers modulo a prime, by squaring.
__kernel void modular_power(__global uint *out, __global const uint *bases, uint exponent, uint prime)
{
    ulong square = bases[get_global_id(0)], product = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            product = product * square % prime;
        square = square * square % prime;
    }
    out[get_global_id(0)] = product;
}
