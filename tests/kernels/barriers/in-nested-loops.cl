// The trip counts depend on the group, and one is zero.
//! global 36
//! local 9
//! arg out: int[36]
//! expect out = (i + sum(a, i / 9, a + 1)) % 9
int from_neighbour(local int *ring, int value) {
    int me = get_local_id(0);
    ring[me] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = ring[(me + 1) % 9];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void test(global int *out) {
    local int ring[9];
    int value = get_local_id(0);
    for (int a = 0; a < get_group_id(0); a++)
        for (int b = 0;; b++) {
            value = from_neighbour(ring, value);
            if (b == a)
                break;
        }
    out[get_global_id(0)] = value;
}
