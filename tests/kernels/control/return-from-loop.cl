// A function returns from inside two loops.
//! global 50
//! arg out: int[50]
//! expect out = fold(k, 36, found, -1, found < 0 && (k / 6 + 2) * (k % 6 + 2) == i ? k : found)
int find_factors(int product) {
    for (int a = 0; a < 6; a++)
        for (int b = 0; b < 6; b++)
            if ((a + 2) * (b + 2) == product)
                return a * 6 + b;
    return -1;
}

kernel void test(global int *out) {
    out[get_global_id(0)] = find_factors(get_global_id(0));
}
