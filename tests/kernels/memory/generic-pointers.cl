// One call site sees pointers to three address spaces.
//! needs __opencl_c_generic_address_space
//! options -cl-std=CL3.0
//! global 24
//! local 12
//! arg out: int[24] = 0
//! expect out = i + 1, 100 * (i + 1), 10000 * (i + 1)
void put(int *place, int value) {
    *place = value;
}

kernel void test(global int *out) {
    local int shared[12];
    int id = get_global_id(0), me = get_local_id(0), own = 0;
    shared[me] = 0;
    put(id % 3 == 0 ? (int *)&out[id] : id % 3 == 1 ? (int *)&shared[me] : (int *)&own, id + 1);
    out[id] += 100 * shared[me] + 10000 * own;
}
