// One function gets pointers to global, local and private memory, also in one call, and can tell them apart.
//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space
//! may-skip llvm-spirv ocloc
//! global 48
//! local 24
//! arg cells: uint[48] = 0
//! arg out: uint[144]
//! expect cells = 1 + (i % 3 == 0 ? i : 0)
//! expect out = 1230 + i / 3 % 3 + 1, 2 + (i / 3 % 3 == 1 ? i / 3 : 0), 3 + (i / 3 % 3 == 2 ? i / 3 : 0)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) uint add(uint *to, uint amount) {
    STAY_A_CALL(amount)
    *to += amount;
    return to_global(to) ? 1 : to_local(to) ? 2 : to_private(to) ? 3 : 0;
}

kernel void test(global uint *cells, global uint *out) {
    local uint shared[24];
    uint me = get_global_id(0), own[3] = {0};
    uint *places[3] = {cells + me, shared + get_local_id(0), own + me % 2};
    shared[get_local_id(0)] = 0;
    uint spaces = 1000 * add(cells + me, 1) + 100 * add(shared + get_local_id(0), 2) + 10 * add(own + me % 2, 3);
    out[3 * me] = spaces + add(places[me % 3], me);
    out[3 * me + 1] = shared[get_local_id(0)];
    out[3 * me + 2] = own[me % 2];
}
