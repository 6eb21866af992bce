// What a work-item did before it reached a trap or `unreachable` stays done, and an endless loop that none enters is fine.
//! miscompiled-by clang
//! global 20
//! arg count: int = 12
//! arg out: int[40] = 0
//! expect out = i / 2 < 12 ? 0 : 1, i / 2 < 12 ? 7 : 0
int checked(int index, int count, global int *flag) {
    if (index >= count) {
        *flag = 1;
        __builtin_unreachable();
    }
    return 7;
}

kernel void test(int count, global int *out) {
    int me = get_global_id(0);
    while (count < 0) {}
    out[2 * me + 1] = checked(me, count, out + 2 * me);
}
