// Jumps that pass the ends of the branches and loops around them, some of which all lanes take alike.
//! global 96
//! local 48
//! arg out: int[96] = 0
//! arg n: int = 3
//! expect out = i % 7 == 0 ? 1000 : i % 2 && i % 3 ? 100 + fold(k, 3, v, 0, v + (k < i % 5 ? 11 : 0)) + (i % 5 < 3 ? 1 : 0)
//!     : i % 3 ? 2000 : 3000
kernel void test(volatile global int *out, int n)
{
    int i = get_global_id(0);
    if (i % 7 == 0) {
        if (n == 3)
            goto first;
        out[i] = -1;
    }
    if (i % 2 && i % 3) {
        for (int k = 0; k < n; k++)
            for (int j = 0;; j++) {
                out[i] += j ? 10 : 1;
                if (k == i % 5)
                    goto last;
                if (j == n - 2)
                    break;
            }
last:
        out[i] += 100;
        return;
    }
    if (i % 3) {
        out[i] += 2000;
        return;
    }
    out[i] += 2000;
first:
    out[i] += 1000;
}
