// Work-items choose between two buffers, and between two private variables.
//! global 34
//! arg even: int[34] = 0
//! arg odd: int[34] = 0
//! expect even = i % 2 ? 0 : i % 3 ? 100 * i + 2 : 100 + i
//! expect odd = i % 2 ? (i % 3 ? 100 * i + 2 : 100 + i) : 0
kernel void test(global int *even, global int *odd) {
    int me = get_global_id(0), a = 1, b = 2;
    *(me % 3 ? &a : &b) = me;
    (me % 2 ? odd : even)[me] = 100 * a + b;
}
