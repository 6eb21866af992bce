// Structures and vectors come back whole from either of two returns.
//! global 45
//! arg out: long[270]
//! expect out = i / 6 % 2 ? 1 : i / 6, (i / 6 % 2 ? 2 : i / 6) << 33, i / 6 % 2 ? 3 + i / 6 % 3 : i / 6 * (i / 6 % 3 + 1),
//!     i / 6 % 3 ? (i / 6 % 2 ? 1 : i / 6) : i / 6 % 2 ? i / 6 + 1 : 1, i / 6 > 20 ? i / 6 : 7, i / 6 > 20 ? 8 : i / 6 + 1
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

typedef struct {
    uchar small;
    long large;
    short list[3];
} Record;

__attribute__((noinline)) Record make(uint from) {
    STAY_A_CALL(from)
    if (from % 2)
        return (Record){1, 2L << 33, {3, 4, 5}};
    return (Record){from, (long)from << 33, {from, 2 * from, 3 * from}};
}

__attribute__((noinline)) uint3 turned(uint3 vector, uint by) {
    STAY_A_CALL(by)
    if (by > 20)
        return vector.zxy;
    return vector;
}

kernel void test(global long *out) {
    uint me = get_global_id(0);
    Record first = make(me), second = first;
    if (me % 3 == 0)
        second = make(me + 1);
    out += 6 * me;
    out[0] = first.small;
    out[1] = first.large;
    out[2] = first.list[me % 3];
    out[3] = second.small;
    out[4] = turned((uint3)(7, 8, me), me).x;
    out[5] = turned((uint3)(7, 8, me + 1), me).z;
}
