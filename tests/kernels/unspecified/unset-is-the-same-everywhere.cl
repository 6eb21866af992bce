// An unset element does not hold what an earlier work-item left there, so equal inputs give equal results.
//! miscompiled-by clang
//! global 256
//! local 64
//! arg at: int = 3, 3
//! arg out: int[256]
//! expect out = 0
int count_up(int2 at, int turns) {
    int counts[24];
    for (int turn = 0; turn < turns; turn++)
        counts[(at.x + turn) % 24] += 1;
    return counts[at.y];
}

kernel void test(int2 at, global int *out) {
    int results = 0;
    for (int round = 0; round < at.x - 1; round++)
        results = count_up(at, 30) - results;
    out[get_global_id(0)] = results;
}
