// A database's grouping: keys claim slots of a local table by compare-and-swap, probing on when they collide.
//! global 150
//! local 75
//! arg keys: uint[150] = 1 + i * i % 23 * 16
//! arg counts: uint[150]
//! expect counts = sum(k, 75, keys[i - i % 75 + k] == keys[i])
#define SLOTS 32

kernel void test(global const uint *keys, global uint *counts) {
    local uint owners[SLOTS], totals[SLOTS];
    for (int slot = get_local_id(0); slot < SLOTS; slot += get_local_size(0))
        owners[slot] = totals[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint key = keys[get_global_id(0)], slot = key % SLOTS;
    for (;; slot = (slot + 1) % SLOTS) {
        uint owner = atomic_cmpxchg(&owners[slot], 0, key);
        if (owner == 0 || owner == key)
            break;
    }
    atomic_inc(&totals[slot]);
    barrier(CLK_LOCAL_MEM_FENCE);
    counts[get_global_id(0)] = totals[slot];
}
