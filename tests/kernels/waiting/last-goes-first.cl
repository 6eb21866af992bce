// Each work-item waits for the one after it, twice, with a value carried over the waits and a barrier after them.
//! only cpu
//! global 40
//! local 20
//! arg out: int[40]
//! expect out = (19 - i % 20) + (39 - i % 20) + 40
kernel void test(global int *out)
{
    volatile local int turn;
    int own = get_local_id(0), sum = 0;
    if (own == 0)
        turn = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int round = 0; round < get_num_groups(0); round++) {
        while (turn != 20 * round + 19 - own)
            ;
        sum += atomic_inc(&turn);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sum + turn;
}
