// With eight lanes, a row of bytes or of shorts is less than a register, and one row of bytes is less than any block.
//! only gen
//! needs cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_required_subgroup_size
//! may-skip clang llvm-spirv
//! global 8
//! local 8
//! arg in: uchar[64] = i * 7
//! arg from: image R UNSIGNED_INT8 12x4 = i * 3
//! arg bytes: uchar[48] = 0
//! arg shorts: ushort[16]
//! expect bytes = i < 8 ? in[4 + i] : i < 16 ? 0 : i < 32 ? in[(i - 16) ^ 8] : from[(i / 8 - 3) * 12 + i % 8 + 4]
//! expect shorts = in[4 + 2 * (i ^ 8)] + 256 * in[5 + 2 * (i ^ 8)]
__attribute__((intel_reqd_sub_group_size(8)))
kernel void test(global const uchar *in, read_only image2d_t from, global uchar *bytes, global ushort *shorts)
{
    intel_sub_group_block_write_uc(bytes, intel_sub_group_block_read_uc(in + 4));
    intel_sub_group_block_write_uc2(bytes + 16, intel_sub_group_block_read_uc2(in).yx);
    intel_sub_group_block_write_uc2(bytes + 32, intel_sub_group_block_read_uc2(from, (int2)(4, 1)));
    intel_sub_group_block_write_us2(shorts, intel_sub_group_block_read_us2((global const ushort *)in + 2).yx);
}
