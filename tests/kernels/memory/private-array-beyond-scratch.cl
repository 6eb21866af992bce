// More private memory than a Gen thread's scratch space holds, in several ragged groups of two dimensions.
//! global 11, 7
//! local 5, 4
//! options -cl-std=CL3.0
//! arg out: int[77]
//! arg at: int[3] = 0, 39999, 79999
//! expect out = 3 * i + 3
kernel void test(global int *out, global const int *at) {
    int own[80000], i = get_global_linear_id();
    for (int k = 0; k < 3; k++) own[at[k]] = i + k;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = own[at[2]] + own[at[0]] + own[at[1]];
}
