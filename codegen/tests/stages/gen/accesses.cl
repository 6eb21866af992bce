// Neighbouring dwords go in one message.
// RUN: --show accesses
// CHECK: {{%[0-9]+ %[0-9]+ %[0-9]+ }}= Access{{.*}}is_write: false
// CHECK-NOT: is_write: false
kernel void k(global int *out, global int *in)
{
    global int *own = in + 3 * get_global_id(0);
    out[get_global_id(0)] = own[0] + own[1] + own[2];
}
