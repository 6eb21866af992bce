// An index runs on into the next member.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i % 3 == 2 ? 7 : 3
typedef struct {
    int items[2], count;
} Stack;

kernel void test(global int *out)
{
    int i = get_local_id(0);
    Stack stack = {{1, 2}, 3};
    stack.items[i % 3] = 7; // FAULT write out of bounds
    out[i] = stack.count;
}
