// Vectors that are only streamed are not transposed, and several work-items still run at once.
// RUN:
// CHECK-NOT: unpck
// CHECK: vaddps ymm
// CHECK-NOT: unpck
// RUN-WHOLE: --show simplify
// WHOLE: fadd <4 x float>
kernel void k(global float4 *y, global const float4 *x) { y[get_global_id(0)] += x[get_global_id(0)]; }
