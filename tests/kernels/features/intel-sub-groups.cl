// A block read spreads consecutive words over the lanes, and a shuffle down continues into its second operand.
//! needs cl_intel_subgroups cl_intel_required_subgroup_size
//! may-skip clang llvm-spirv
//! global 16
//! local 16
//! arg in: uint[32] = i * i
//! arg out: uint[16]
//! expect out = in[i / 8 * 16 + i % 8 + 3] + in[i / 8 * 16 + 7 - i % 8]
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(global const uint *in, global uint *out)
{
    uint2 block = intel_sub_group_block_read2(in + 16 * get_sub_group_id());
    uint mirrored = intel_sub_group_shuffle(block.x, 7 - get_sub_group_local_id());
    intel_sub_group_block_write(out + 8 * get_sub_group_id(), intel_sub_group_shuffle_down(block.x, block.y, 3) + mirrored);
}
