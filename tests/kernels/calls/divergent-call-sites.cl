// Only the work-items that make a call have its effects: from either arm of a branch, in a loop, and where nobody does.
//! global 70
//! local 35
//! arg three: uint = 3
//! arg cells: uint[70] = 0
//! arg called: uint[1] = 0
//! arg out: uint[70]
//! expect cells = (i % 3 == 0 ? 3 : i % 3 == 1 ? i : 0) + sum(k, i % 5, k + 1)
//! expect called = 1
//! expect out = (i % 3 == 0 ? 6 : i % 3 == 1 ? 2 * i : 9) + sum(k, i % 5, 2 * k + 2)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) uint add(global uint *cell, global uint *called, uint amount) {
    STAY_A_CALL(amount)
    *cell += amount;
    *called = 1;
    return 2 * amount;
}

kernel void test(uint three, global uint *cells, global uint *called, global uint *out) {
    uint me = get_global_id(0), result = 9;
    if (me % 3 == 0)
        result = add(cells + me, called, three);
    else if (me % 3 == 1)
        result = add(cells + me, called, me);
    for (uint turn = 0; turn < me % 5; turn++)
        result += add(cells + me, called, turn + 1);
    if (me > 100 * three)
        result = add(cells + (1L << 44), called + (1L << 44), three);
    out[me] = result;
}
