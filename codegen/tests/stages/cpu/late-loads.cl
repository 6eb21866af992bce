// A vector is loaded and converted where it is needed, not where the source reads it.
// RUN: --show late-loads -- -cruller-lanes=8
// CHECK-NOT: load <8 x i8>
// CHECK: llvm.sqrt.v8f32
// CHECK: load <8 x i8>
// CHECK-NEXT: uitofp <8 x i8>
kernel void k(global float *out, global const uchar *bytes, global const float *floats)
{
    size_t i = get_global_id(0);
    float first = bytes[i], second = floats[i];
    out[i] = sqrt(second * second + second) - first;
}
