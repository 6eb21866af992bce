// The corner's first coordinate counts bytes. Reads past an edge repeat it, and writes past one are dropped.
//! needs cl_intel_subgroups cl_intel_required_subgroup_size images
//! may-skip clang llvm-spirv
//! global 8
//! local 8
//! arg from: image R UNSIGNED_INT32 6x2 = i + 1
//! arg to: image R UNSIGNED_INT32 7x2 = 0
//! expect to = from[i / 7 * 6 + min(i % 7 + 1, 5)]
__attribute__((intel_reqd_sub_group_size(8))) kernel void test(read_only image2d_t from, write_only image2d_t to) {
    intel_sub_group_block_write2(to, (int2)(0), intel_sub_group_block_read2(from, (int2)(4, 0)));
}
