// Work-items leave a function at different places and turns, and all go on in the caller.
//! global 67
//! arg limit: uint = 6
//! arg marks: uint[134] = 0
//! arg out: uint[67]
//! expect marks = i / 2 % 4 != 0 && i / 2 % 9 >= 6, i / 2 % 2 && (i / 2 + 2) % 9 >= 6
//! expect out = (i % 4 == 0 ? 50 : i % 9 < 6 ? i % 9 : 70) + (i % 2 ? 100 * ((i + 2) % 9 < 6 ? (i + 2) % 9 : 70) : 0)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) uint search(uint key, uint limit, global uint *mark) {
    if (key % 4 == 0)
        return 50;
    STAY_A_CALL(key)
    for (uint turn = 0; turn < limit; turn++)
        if (turn == key % 9)
            return turn;
    *mark = 1;
    return 70;
}

kernel void test(uint limit, global uint *marks, global uint *out) {
    uint me = get_global_id(0), found = search(me, limit, marks + 2 * me);
    if (me % 2)
        found += 100 * search(me + 2, limit, marks + 2 * me + 1);
    out[me] = found;
}
