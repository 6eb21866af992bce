// Bytes are looked up by shuffles, and their stores merge although the table is read between them.
// RUN: --show emit
// CHECK: @llvm.x86.avx2.pshuf.b
// RUN-ARM: --target aarch64 --show emit
// ARM: @llvm.aarch64.neon.tbl1
// RUN-STORES: --show neighbours
// STORES: store <4 x i8>
kernel void k(global uchar *out, global const uint *in, constant uchar *table)
{
    size_t i = get_global_id(0);
    uint word = in[i];
    for (int channel = 0; channel < 4; channel++)
        out[4 * i + channel] = table[word >> 8 * channel & 63];
}
