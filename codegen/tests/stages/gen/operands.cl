// A word is read where it lies, with no move to widen it.
// RUN: -- -cruller-lanes=16
// CHECK: sel (16|M0) {{.*}}<16;8,2>:uw {{.*}}<16;8,2>:uw
kernel void k(global uint *out, global const ushort2 *in)
{
    ushort2 pair = in[get_global_id(0)];
    out[get_global_id(0)] = min(pair.x, pair.y);
}
