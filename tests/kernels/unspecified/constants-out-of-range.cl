// A constant with no specified value decides a branch whose two ways do the same, and spoils nothing beside it.
//! miscompiled-by clang
//! options -D TILE=0 -w
//! may-skip ocloc
//! global 20
//! arg limit: int = 5
//! arg out: int[220] = 0
//! expect out = 1, 1, 1, 1, 1, 1, 1, 1, 1, 4, 7
#define EITHER_WAY(at, value) if ((value) > limit) out[at] = 1; else atomic_inc(out + at);

int quotient(int dividend, int divisor) { return dividend / divisor; }

kernel void test(int limit, global int *out) {
    out += 11 * get_global_id(0);
    int4 vector = (int4)(limit, 1, 2, 3);
    int beyond = 7;
    float far = 1e30f;
    EITHER_WAY(0, 8 / TILE)
    EITHER_WAY(1, 8u % TILE)
    EITHER_WAY(2, INT_MIN / -1)
    EITHER_WAY(3, quotient(INT_MIN, -1))
    EITHER_WAY(4, (int)INFINITY)
    EITHER_WAY(5, (uchar)far)
    EITHER_WAY(6, (ulong)NAN)
    EITHER_WAY(7, vector[beyond])
    EITHER_WAY(8, __builtin_clz(TILE * limit))
    out[9] = ((int2)(8) / (int2)(2, TILE)).x;
    out[10] = 7;
}
