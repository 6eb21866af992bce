// The kernel's own accesses put its lanes along dimension 1, which a callee's ids must follow.
//! global 6, 40
//! local 2, 20
//! arg in: uint[240] = i
//! arg out: uint[240]
//! expect out = i + 1000 * (i / 40) + 10 * (i % 20) + (i % 2 ? 1000 * (i / 40) + 20 * (i % 20) : 0)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) uint label(uint scale) {
    STAY_A_CALL(scale)
    return 1000 * get_global_id(0) + scale * get_local_id(1);
}

kernel void test(global const uint *in, global uint *out) {
    size_t at = get_global_id(0) * get_global_size(1) + get_global_id(1);
    out[at] = in[at] + label(10) + (at % 2 ? label(20) : 0);
}
