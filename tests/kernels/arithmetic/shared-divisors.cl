// Every work-item divides by the same number, which is known only at run time.
//! global 40
//! arg unsigned_results: uint[800]
//! arg signed_results: int[800]
//! arg in: uint[40] = i < 8 ? i : i < 16 ? 2147483636 + i : i < 24 ? 4294967272 + i : i * i * 2654435761
//! arg divisors: uint[10] = 1, 2, 3, 7, 641, 2147483647, 2147483648, 2147483649, 4294967289, 4294967294
//! expect unsigned_results = in[i / 2 % 40] / divisors[i / 80], in[i / 2 % 40] % divisors[i / 80]
//! expect signed_results = int(in[i / 2 % 40]) / int(divisors[i / 80]), int(in[i / 2 % 40]) % int(divisors[i / 80])
kernel void test(global uint2 *unsigned_results, global int2 *signed_results, global const uint *in, global const uint *divisors)
{
    uint id = get_global_id(0), x = in[id];
    for (int k = 0; k < 10; k++) {
        uint d = divisors[k];
        unsigned_results[k * 40 + id] = (uint2)(x / d, x % d);
        signed_results[k * 40 + id] = (int2)((int)x / (int)d, (int)x % (int)d);
    }
}
