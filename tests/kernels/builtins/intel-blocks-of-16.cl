// Blocks of each size of element, in buffers and images. Element k of lane l is at k * 16 + l, or in column l of row k.
//! needs cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long cl_intel_required_subgroup_size images
//! may-skip clang llvm-spirv
//! global 32
//! local 32
//! arg in: uchar[2048] = i * 7 + i / 251
//! arg from: image R UNSIGNED_INT8 264x17 = i * 3 + i / 264
//! arg to: image R UNSIGNED_INT8 256x24 = 0
//! arg bytes: uchar[512]
//! arg shorts: ushort[256]
//! arg longs: ulong[64]
//! arg lanes: uint[32]
//! expect bytes = in[4 + i] + i % 16 + i / 16 % 16
//! expect shorts = in[8 + 2 * (i / 128 * 128 + (7 - i / 16 % 8) * 16 + i % 16)]
//!     + 256 * in[9 + 2 * (i / 128 * 128 + (7 - i / 16 % 8) * 16 + i % 16)]
//! expect longs = sum(k, 8, in[8 + 8 * i + k] << 8 * k) + 1
//! expect lanes = in[12 + i % 16] + in[5] + in[8 + 2 * 16 + 6] + 256 * in[8 + 2 * 16 + 7] + in[4 * (i % 16 ^ 1)]
//! expect to = i % 256 < 16 * (i < 4096 ? 1 : i < 5120 ? 2 : i < 5632 ? 4 : 8)
//!     ? from[(i / 256 - (i < 4096 ? 0 : i < 5120 ? 16 : i < 5632 ? 20 : 22) + 1) * 264 + i % 256 + 4] : 0
__attribute__((intel_reqd_sub_group_size(16)))
kernel void test(global const uchar *in, read_only image2d_t from, write_only image2d_t to, global uchar *bytes,
                 global ushort *shorts, global ulong *longs, global uint *lanes)
{
    uint group = get_sub_group_id(), lane = get_sub_group_local_id();
    uchar16 rows = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    uchar16 small = intel_sub_group_block_read_uc16(in + 4 + 16 * 16 * group);
    intel_sub_group_block_write_uc16(bytes + 16 * 16 * group, small + rows + (uchar)lane);
    ushort8 middle = intel_sub_group_block_read_us8((global const ushort *)in + 4 + 8 * 16 * group);
    intel_sub_group_block_write_us8(shorts + 8 * 16 * group, middle.s76543210);
    ulong2 large = intel_sub_group_block_read_ul2((global const ulong *)in + 1 + 2 * 16 * group);
    intel_sub_group_block_write_ul2(longs + 2 * 16 * group, large + 1);

    uint sum = intel_sub_group_block_read_uc(in + 12);
    sum += intel_sub_group_broadcast(intel_sub_group_block_read_uc2(in + 4).x, 1);
    sum += intel_sub_group_shuffle(intel_sub_group_block_read_us2((global const ushort *)in + 4).y, 3);
    sum += intel_sub_group_shuffle_xor(intel_sub_group_block_read_ui((global const uint *)in), 1) & 255;
    intel_sub_group_block_write(lanes + 16 * group, sum);

    int2 corner = (int2)(4, 1);
    if (group == 0) {
        intel_sub_group_block_write_uc16(to, (int2)(0, 0), intel_sub_group_block_read_uc16(from, corner));
        intel_sub_group_block_write_us4(to, (int2)(0, 16), intel_sub_group_block_read_us4(from, corner));
    } else {
        intel_sub_group_block_write2(to, (int2)(0, 20), intel_sub_group_block_read2(from, corner));
        intel_sub_group_block_write_ul2(to, (int2)(0, 22), intel_sub_group_block_read_ul2(from, corner));
    }
}
