// Loops read one element past a private array and a constant table, and give it no weight.
//! miscompiled-by clang
//! global 20
//! arg out: int[60] = 0
//! expect out = 4 * (i / 3) + 6, 10, 40
constant int table[4] = {1, 2, 3, 4};

kernel void test(global int *out) {
    int me = get_global_id(0), taps[4], total = 0, weighted = 0;
    out += 3 * me;
    for (int at = 0; at < 4; at++)
        taps[at] = me + at;
    for (int at = 0; at < 4; at++) {
        total += taps[at];
        if (taps[at + 1] < taps[at]) // FAULT read out of bounds
            atomic_add(out + 2, 10);
        else
            atomic_sub(out + 2, -10);
    }
    for (int at = 0; at <= 4; at++)
        weighted += table[at] * (at < 4); // FAULT read out of bounds
    out[0] = total;
    out[1] = weighted;
}
