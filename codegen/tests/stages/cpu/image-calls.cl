// Fitted code reads an image in its one format, RGBA and FLOAT here, and never looks the format up.
// RUN: --fit k:1=0x10b5,0x10de,16 --show simplify
// CHECK: define {{.*}} @k(
// CHECK-NOT: {{switch|uitofp}}
// CHECK: load <4 x float>
// CHECK-NOT: {{switch|uitofp}}
kernel void k(global float4 *out, image2d_t in) { out[get_global_id(0)] = read_imagef(in, (int2)(get_global_id(0), 0)); }
