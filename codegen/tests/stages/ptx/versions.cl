// A kernel gets a version for disjoint buffers, or for images with textures, only where that helps it.
// RUN: -- -cruller-lanes=1 -DBODY=*a=1;*a+=*b;
// CHECK: .entry k$kernel$disjoint(
// CHECK: ld.global.nc
// CHECK: .entry k$kernel(
// CHECK-NOT: ld.global.nc
// RUN-IMAGE: -- -cruller-lanes=1 -DBODY=*a=read_imagei(image,(int2)(*b)).x;
// IMAGE: .entry k$kernel$textures(
// IMAGE: tex.1d.v4.s32.s32
// IMAGE: .entry k$kernel(
// IMAGE-NOT: tex.
// RUN-PLAIN: -- -cruller-lanes=1 -DBODY=*a=*b;
// PLAIN-NOT: $kernel$
kernel void k(global int *a, global int *b, read_only image2d_t image) { BODY }
