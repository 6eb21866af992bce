// Unset elements decide branches whose two ways do the same: in small, large, nested and partly written arrays.
//! miscompiled-by clang
//! global 20
//! arg at: int = 2
//! arg out: int[140] = 0
//! expect out = 1, 1, 1, 1, 1, 1, 7
#define EITHER_WAY(at, value) if (value) out[at] = 1; else atomic_inc(out + at);

int ends_without_a_result(int at) {
    if (at > 100)
        return 1;
}

kernel void test(int at, global int *out) {
    out += 7 * get_global_id(0);
    int small[4], large[600], part[40];
    struct { float weight; short list[5]; } record;
    local int shared[4];
    for (int k = 0; k < 39; k++)
        part[k] = k + at;
    EITHER_WAY(0, small[1])
    EITHER_WAY(1, large[at] + large[599])
    EITHER_WAY(2, part[39] == part[at])
    EITHER_WAY(3, record.list[3] + record.weight > 0)
    EITHER_WAY(4, ends_without_a_result(at))
    EITHER_WAY(5, shared[1]) // FAULT read of unwritten local memory
    out[6] = 7;
}
