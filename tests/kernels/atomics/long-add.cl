//! needs cl_khr_int64_base_atomics
//! may-skip gen
//! global 100
//! arg total: ulong[1] = 0
//! expect total = sum(k, 100, 0xffffffff + k)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

kernel void test(global ulong *total) {
    atom_add(total, 0xfffffffful + get_global_id(0));
}
