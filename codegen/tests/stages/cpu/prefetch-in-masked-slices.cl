// A row that is shorter than a full slice still hints at the memory that follows it.
// RUN: --target skylake-avx512 --show emit
// CHECK: call void @llvm.prefetch{{.*[[:space:]].*[[:space:]].*}}@llvm.masked.load
kernel void k(global float *out, global const float *in)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}
