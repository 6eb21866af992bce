// With 32 lanes, a row takes several messages in an image. A pointer into either of two buffers has no surface.
//! only gen
//! needs cl_intel_subgroups_long cl_intel_required_subgroup_size
//! may-skip clang llvm-spirv
//! global 32
//! local 32
//! arg first: uint[132] = i * 0x1030507
//! arg second: uint[64] = 1000 - i
//! arg from: image R UNSIGNED_INT32 65x4 = i * 0x70301
//! arg to: image R UNSIGNED_INT32 64x4
//! arg out: uint[192]
//! expect to = from[i / 64 * 65 + i % 64 + 1]
//! expect out = i < 128 ? first[1 + (i ^ 32)] : second[i - 128]
__attribute__((intel_reqd_sub_group_size(32)))
kernel void test(global const uint *first, global const uint *second, read_only image2d_t from, write_only image2d_t to,
                 global uint *out)
{
    intel_sub_group_block_write_ul4(to, (int2)(0), intel_sub_group_block_read_ul4(from, (int2)(4, 0)));
    intel_sub_group_block_write4(out, intel_sub_group_block_read4(first + 1).yxwz);
    intel_sub_group_block_write2(out + 128, intel_sub_group_block_read2(first[0] ? first : second));
}
