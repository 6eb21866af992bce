// Pointers into private arrays go down three levels, each of which has an array of its own.
//! global 50
//! arg length: uint = 6
//! arg out: uint[150]
//! expect out = sum(k, 6, i / 3 + k) + 3, i / 3 % 2 ? sum(k, 6, 2 * (i / 3) + k) + 3 : 0, i / 3 + 1
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) void count_from(uint *to, uint *end, uint first) {
    STAY_A_CALL(first)
    while (to < end)
        *to++ = first++;
}

__attribute__((noinline)) void fill(uint *to, uint length, uint first) {
    STAY_A_CALL(first)
    uint own[8], split = first % length;
    count_from(own, own + split, first);
    count_from(to + split, to + length, first + split);
    for (uint at = 0; at < split; at++)
        to[at] = own[at];
}

__attribute__((noinline)) uint fill_and_sum(uint *to, uint length, uint first) {
    STAY_A_CALL(first)
    uint own[4], sum = 0;
    fill(own + 1, length / 2, 0);
    fill(to, length, first);
    for (uint at = 0; at < length; at++)
        sum += to[at] + own[1 + at % 3] * (at < 3);
    return sum;
}

kernel void test(uint length, global uint *out) {
    uint me = get_global_id(0), one[10], other[7];
    uint *chosen = me % 3 ? one + me % 4 : other;
    out[3 * me] = fill_and_sum(chosen, length, me);
    uint spare[6];
    out[3 * me + 1] = me % 2 ? fill_and_sum(spare, length, 2 * me) : 0;
    out[3 * me + 2] = chosen[1];
}
