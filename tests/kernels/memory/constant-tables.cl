//! global 25
//! arg weights: int[4] = 2, 3, 5, 7
//! arg out: int[25]
//! expect out = (i % 5 + 1) * (i % 5 + 1) * weights[i % 4] + 97 + i % 3
constant short squares[5] = {1, 4, 9, 16, 25};
constant char letters[] = "abc";

kernel void test(constant int *weights, global int *out) {
    int me = get_global_id(0);
    out[me] = squares[me % 5] * weights[me % 4] + letters[me % 3];
}
