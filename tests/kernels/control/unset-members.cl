// Members and elements that were never set are passed on and tested, to no effect.
//! miscompiled-by clang
//! global 32
//! arg a: int[32] = i % 3
//! arg out: int[32]
//! arg marks: int[96] = 0
//! expect out = i % 3 ? 100 / (i % 3) : -1
//! expect marks = i < 64 ? i % 32 % 3 != 0 : 0
typedef struct {
    int found, distance;
} Hit;

static int or_else(int value, int is_set) { return is_set ? value : -1; }

kernel void test(global const int *a, global int *out, global int *marks) {
    int me = get_global_id(0), best[2];
    Hit hit;
    if (a[me]) {
        marks[me] = 1;
        best[0] = 100 / a[me];
    }
    out[me] = or_else(best[0], a[me]);
    if (a[me]) {
        marks[32 + me] = 1;
        hit.found = 1;
    }
    if (hit.distance < 0)
        marks[64 + me] = 0;
    marks[32 + me] = a[me] != 0;
}
