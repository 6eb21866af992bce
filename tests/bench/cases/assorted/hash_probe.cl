// Looks keys up in a table with linear probing, where a key of 0 marks a free slot.
__kernel void hash_probe(__global int *values, __global const uint *keys, __global const uint2 *table, uint slots)
{
    uint key = keys[get_global_id(0)], slot = key * 2654435761u % slots;
    while (table[slot].x != key && table[slot].x != 0)
        slot = (slot + 1) % slots;
    values[get_global_id(0)] = table[slot].x == key ? (int)table[slot].y : -1;
}
