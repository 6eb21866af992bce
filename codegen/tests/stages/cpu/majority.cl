// The majority of three words takes one `and`, but on AVX-512, which has an instruction for it, it is left alone.
// RUN: --show tidy -- -cruller-lanes=1
// CHECK: load i32, ptr addrspace(1)
// CHECK: xor i32
// CHECK: xor i32
// CHECK: and i32
// CHECK-NEXT: xor i32
// RUN-WIDE: --target skylake-avx512
// WIDE: vpternlog
kernel void k(global uint *p)
{
    size_t i = get_global_id(0);
    uint a = p[i], b = p[i + 64], c = p[i + 128];
    p[i] = (a & b) | (a & c) | (b & c);
}
