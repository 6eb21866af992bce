// A pointer into a private array is returned, kept in a structure, and used for another type at any byte.
//! global 36
//! arg out: uint[108]
//! expect out = i / 3 + 5, i / 3 + 7, sum(k, 4, (i / 3 + i / 3 % 5 + k) << 8 * k) + sum(k, 4, (i / 3 + k) << 8 * k)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

typedef struct {
    uint *place;
} Cursor;

__attribute__((noinline)) uint *element(uint *array, uint at) {
    STAY_A_CALL(at)
    return array + at % 4;
}

__attribute__((noinline)) void put(Cursor *cursor, uint value) {
    STAY_A_CALL(value)
    *cursor->place++ = value;
}

__attribute__((noinline)) uint word_at(uchar *bytes, uint at) {
    STAY_A_CALL(at)
    return *(uint *)(bytes + at);
}

kernel void test(global uint *out) {
    uint me = get_global_id(0), returned[4] = {0}, kept[4] = {0};
    uchar bytes[8];
    *element(returned, me) = me;
    *element(returned, me + 4) += 5;
    Cursor cursor = {kept + me % 3};
    put(&cursor, me);
    put(&cursor, 7);
    for (uint at = 0; at < 8; at++)
        bytes[at] = me + at;
    out[3 * me] = returned[me % 4];
    out[3 * me + 1] = kept[me % 3] + kept[me % 3 + 1];
    out[3 * me + 2] = word_at(bytes, me % 5) + word_at(bytes, 0);
}
