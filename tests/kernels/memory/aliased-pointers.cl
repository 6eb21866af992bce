// A load must not be moved above a store that may change it.
//! global 16
//! local 16
//! arg data: int[64] = 1
//! arg zero: int = 0
//! expect data = 2, 4, 8, 16
kernel void test(global int *data, int zero) {
    global int *row = data + 4 * get_global_id(0), *same = row + zero;
    for (int k = 0; k < 4; k++)
        row[k] = 2 * same[max(k - 1, 0)];
}
