// AVX-512 serves a scaled row from a window, but does not try that where each lane may read another row.
// RUN: --target skylake-avx512 --show emit -- -DINDEX=(int)(x*scale)
// CHECK: @llvm.x86.avx512.vpermi2var.d.512
// RUN-ROWS: --target skylake-avx512 --show emit -- -DINDEX=(int)(x*scale)*pitch
// ROWS-NOT: vpermi2var
// ROWS: ret void
kernel void k(global float *out, global const float *in, float scale, int pitch)
{
    int x = get_global_id(0);
    out[x] = in[INDEX];
}
