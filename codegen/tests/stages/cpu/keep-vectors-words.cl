// One instruction serves all channels of `uchar4` in all lanes.
// RUN: --show emit -- -cruller-lanes=8
// CHECK: llvm.umax.v32i8
kernel void k(global uchar4 *y, global const uchar4 *x)
{
    size_t i = get_global_id(0);
    y[i] = max(x[i], x[i + 1]);
}
