// An image's size is an input, which is known before the lanes start, and not a load.
// RUN: --show simplify
// CHECK: define {{.*}} @k(
// CHECK-NOT: load
// CHECK: call {{.*}}cpu.image_field
kernel void k(global int *out, image2d_t in) { *out = get_image_width(in); }
