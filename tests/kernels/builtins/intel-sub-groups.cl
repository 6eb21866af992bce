// Block reads and writes are strided by the sub-group's size, and shifts carry on into a second value.
//! needs cl_intel_subgroups cl_intel_required_subgroup_size
//! may-skip clang llvm-spirv
//! global 8
//! local 8
//! arg in: uint[16] = i * i
//! arg out: uint[32]
//! expect out = i < 8 ? in[i + 3] : i < 16 ? in[i - 2] : i < 24 ? in[(i - 16) ^ 5] : in[8 + 31 - i]
__attribute__((intel_reqd_sub_group_size(8))) kernel void test(global uint *in, global uint *out) {
    uint2 rows = intel_sub_group_block_read2(in);
    intel_sub_group_block_write4(out, (uint4)(intel_sub_group_shuffle_down(rows.x, rows.y, 3),
                                              intel_sub_group_shuffle_up(rows.x, rows.y, 2),
                                              intel_sub_group_shuffle_xor(rows.x, 5),
                                              intel_sub_group_shuffle(rows, 7 - get_sub_group_local_id()).y));
}
