// A program's variable that is shorter than a register changes between look-ups.
//! global 64
//! local 64
//! options -cl-std=CL3.0
//! needs __opencl_c_program_scope_global_variables
//! may-skip ivb byt hsw clang llvm-spirv ocloc
//! arg keys: uint[64] = i * 5 + i / 8
//! arg rounds: int = 9
//! arg out: uint[64]
//! expect out = sum(k, 9, k * 100 + keys[i] % 8 + k * 100 + i / 9)
global uint table[8];

kernel void test(global const uint *keys, int rounds, global uint *out) {
    uint id = get_local_id(0), key = keys[id], sum = 0;
    for (int round = 0; round < rounds; round++) {
        if (id < 8)
            table[id] = round * 100 + id;
        barrier(CLK_GLOBAL_MEM_FENCE);
        sum += table[key % 8] + table[(int)id / 9];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    out[id] = sum;
}
