// A byte or a short that is read into a wider register must not bring the register's other bits along.
//! needs cl_khr_extended_bit_ops
//! may-skip clang llvm-spirv ocloc
//! global 64
//! arg bytes: uchar[64] = 37 * i + 1
//! arg shorts: ushort[64] = 1021 * i + 3
//! expect bytes = sum(k, 8, (bytes[i] >> k & 1) << 7 - k)
//! expect shorts = shorts[i] >> 8 | shorts[i] << 8
kernel void test(global uchar *bytes, global ushort *shorts) {
    size_t me = get_global_id(0);
    bytes[me] = bit_reverse(bytes[me]);
    shorts[me] = rotate(shorts[me], (ushort)8);
}
