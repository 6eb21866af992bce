// One work-item alone reads and writes a variable. The optimiser lets all of them read it, and they see different values.
//! global 128
//! local 128
//! arg out: int[256]
//! arg start: int = 5
//! expect out = i == 0 ? 5 : i == 128 + 70 ? 5 : -1
kernel void test(global int *out, int start) {
    local int first, second;
    int me = get_local_id(0);
    if (me == 1)
        first = second = start;
    barrier(CLK_LOCAL_MEM_FENCE);
    int early = me == 0 ? first : -1, late = me == 70 ? second : -1;
    if (me == 0)
        first = 7;
    if (me == 70)
        second = 9;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = early;
    out[128 + me] = late;
}
