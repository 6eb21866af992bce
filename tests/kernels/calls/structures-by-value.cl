// A function changes its own copy of a structure, whether that came from the host, a buffer or a variable.
//! global 40
//! arg given: uint = 10, 20, 30, 40, 50
//! arg stored: uint[200] = i
//! arg out: uint[160]
//! expect out = 150 + i / 4, 25 * (i / 4) + 10 + i / 4, i / 4 % 2 ? 150 + i / 4 + 1 : 0, 10 * (i / 4 % 5 + 1) + 1
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

typedef struct {
    uint list[5];
} Five;

__attribute__((noinline)) uint spoil_and_sum(Five five, uint at) {
    STAY_A_CALL(at)
    five.list[at % 5] += at;
    return five.list[0] + five.list[1] + five.list[2] + five.list[3] + five.list[4];
}

kernel void test(Five given, global Five *stored, global uint *out) {
    uint me = get_global_id(0);
    out += 4 * me;
    out[0] = spoil_and_sum(given, me);
    out[1] = spoil_and_sum(stored[me], me);
    Five own = given;
    own.list[me % 5]++;
    out[2] = me % 2 ? spoil_and_sum(own, me) : 0;
    out[3] = own.list[me % 5];
}
