// Code uses the registers of its processor, and no wider.
// RUN-SSE: --target x86-64
// SSE-NOT: {{[yz]mm}}
// SSE: mulps xmm
// SSE-NOT: {{[yz]mm}}
// RUN-AVX: --target haswell
// AVX-NOT: zmm
// AVX: vmulps ymm
// AVX-NOT: zmm
// RUN-WIDE: --target skylake-avx512
// WIDE: vmulps zmm
kernel void k(global float *a) { a[get_global_id(0)] *= 3.0f; }
