// A constant divisor needs no divider, halves need no conversion, and a block is one message.
// RUN:
// CHECK-NOT: {{math|:f }}
// CHECK: send (8|M0) {{.*}} 0xa 0x02284300
// CHECK-NOT: {{math|:f }}
// CHECK: mad (16|M0) {{.*}}:hf
// CHECK-NOT: {{math|:f }}
kernel void k(global const ushort *in, global half *out, global int *p)
{
    half2 x = as_half2(intel_sub_group_block_read_us2(in));
    int i = get_global_id(0);
    out[i] = fma(x.x, x.y, x.x);
    p[i] = i / 7 + (uint)i % 10;
}
