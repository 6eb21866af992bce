//! global 45
//! local 15
//! arg out: int[45]
//! expect out = sum(a, i % 6, a == 2 ? 0 : 100 + sum(b, min(5, (i + a) % 7), b % 2 ? 0 : b + 1))
kernel void test(global int *out) {
    int me = get_global_id(0), total = 0;
    for (int a = 0; a < me % 6; a++) {
        if (a == 2)
            continue;
        for (int b = 0; b < 5; b++) {
            if (b == (me + a) % 7)
                break;
            if (b % 2)
                continue;
            total += b + 1;
        }
        total += 100;
    }
    out[me] = total;
}
