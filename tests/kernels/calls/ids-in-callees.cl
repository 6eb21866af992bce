// Only callees ask for ids and sizes, two levels down, and the addresses run along dimension 1.
//! global 6, 20
//! local 3, 5
//! offset 2, 1
//! arg out: uint[240]
//! expect out = i < 120 ? i / 20 % 3 + 10 * (i / 60) + 300 : i % 5 + 10 * (i % 20 / 5) + 500
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) uint position(uint dimension) {
    STAY_A_CALL(dimension)
    return get_global_id(dimension) - get_global_offset(dimension);
}

__attribute__((noinline)) void describe(global uint *out, uint dimension) {
    STAY_A_CALL(dimension)
    uint at = position(0) * get_global_size(1) + position(1);
    out[at] = get_local_id(dimension) + 10 * get_group_id(dimension) + 100 * get_local_size(dimension);
}

kernel void test(global uint *out) {
    describe(out, 0);
    describe(out + 120, 1);
}
