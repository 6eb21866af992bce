// Division by an argument is a multiplication.
// RUN:
// CHECK-NOT: {{(div|rem)\.[su]32}}
kernel void k(global int *p, int width, uint height)
{
    int i = get_global_id(0);
    p[i] = i % width + i / width / height;
}
