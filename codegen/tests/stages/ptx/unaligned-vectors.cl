// Neighbouring bytes that LLVM has made a vector of are one store, in the version for aligned buffers.
// RUN: -- -cruller-lanes=1
// CHECK: .entry k$kernel$aligned(
// CHECK: st.global.{{b32|v4.b8}}
kernel void k(global uchar *out, global uint *in, uint n)
{
    int x = get_global_id(0);
    uint v = in[x];
    for (int i = 0; i < 4; i++, v >>= 1)
        out[4 * x + i] = v < 9 ? v * 3 + 1 : v < 50 ? v * 5 + 7 : v < 99 ? v ^ 21 : n;
}
