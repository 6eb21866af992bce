// Quotients and remainders by constants, for dividends at both ends of each range and in between.
//! global 64
//! arg in: uint[64] = i < 16 ? uint(i - 8) : i < 32 ? 2147483624 + i : uint(i * 2654435761)
//! arg by: long[12] = 1, 3, 7, 10, 16, 641, 65537, 1000000007, 2147483647, -1, -7, -2147483648
//! arg whole: uint[1536]
//! arg negative: int[1536]
//! arg narrow: int[1536]
//! expect whole = i % 2 ? in[i / 24] % uint(by[i / 2 % 12]) : in[i / 24] / uint(by[i / 2 % 12])
//! expect negative = int(in[i / 24]) == -2147483648 && by[i / 2 % 12] == -1 ? any
//!     : i % 2 ? int(in[i / 24]) % by[i / 2 % 12] : int(in[i / 24]) / by[i / 2 % 12]
//! expect narrow = (i % 2 ? ushort(in[i / 24]) : in[i / 24] & 1023) / by[i / 2 % 12] + char(in[i / 24]) % by[i / 2 % 12]
#define DIVIDE(place, divisor)                                                       \
    vstore2((uint2)(x / (uint)(divisor), x % (uint)(divisor)), 12 * i + place, whole); \
    vstore2((int2)((int)x / (divisor), (int)x % (divisor)), 12 * i + place, negative); \
    vstore2((int2)((int)(x & 1023) / (divisor), (ushort)x / (divisor)) + (char)x % (divisor), 12 * i + place, narrow);

kernel void test(global const uint *in, global const long *by, global uint *whole, global int *negative,
                 global int *narrow)
{
    uint i = get_global_id(0), x = in[i];
    DIVIDE(0, 1)
    DIVIDE(1, 3)
    DIVIDE(2, 7)
    DIVIDE(3, 10)
    DIVIDE(4, 16)
    DIVIDE(5, 641)
    DIVIDE(6, 65537)
    DIVIDE(7, 1000000007)
    DIVIDE(8, INT_MAX)
    DIVIDE(9, -1)
    DIVIDE(10, -7)
    DIVIDE(11, INT_MIN)
}
