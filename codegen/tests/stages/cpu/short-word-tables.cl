// AVX-512 looks up words by permutes, also where a signed clamp bounds the index.
// RUN: --target skylake-avx512 --show emit -- -DINDEX=sums[i]%256
// CHECK: @llvm.x86.avx512.vpermi2var.d.512
// RUN-CLAMPED: --target skylake-avx512 --show emit -- -DINDEX=clamp((int)sums[i],0,255)
// CLAMPED: @llvm.x86.avx512.vpermi2var.d.512
kernel void k(global uint *sums, constant uint *table)
{
    size_t i = get_global_id(0);
    sums[i] = table[INDEX] ^ sums[i] >> 8;
}
