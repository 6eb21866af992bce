//! needs __opencl_c_program_scope_global_variables
//! options -cl-std=CL3.0
//! may-skip ivb byt hsw clang llvm-spirv ocloc
//! global 12
//! arg out: int[12]
//! expect out = 30, 10, 20
global int values[3] = {10, 20, 30}, zeroed[12];
global int *global order[3] = {&values[2], &values[0], &values[1]};

kernel void test(global int *out) {
    size_t me = get_global_id(0);
    zeroed[me] += *order[me % 3];
    out[me] = zeroed[me];
}
