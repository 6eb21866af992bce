// A kernel that spills says so in the build log, unless warnings are off.
// RUN: --show select
// CHECK: remark: kernel 'k' does not fit in the registers at SIMD8, and spills
// RUN-QUIET: --show select -- -w
// QUIET-NOT: remark
kernel void k(volatile global int16 *p)
{
    volatile global int16 *own = p + 9 * get_global_id(0);
    int16 a = own[0], b = own[1], c = own[2], d = own[3], e = own[4], f = own[5], g = own[6], h = own[7], i = own[8];
    own[0] = i, own[1] = h, own[2] = g, own[3] = f, own[4] = e, own[5] = d, own[6] = c, own[7] = b, own[8] = a;
}
