// One compare-and-swap step of a bitonic sort in global memory.
__kernel void bitonic_step(__global uint *keys, uint size, uint distance)
{
    uint i = get_global_id(0);
    uint left = (i % distance) + (i / distance) * 2 * distance;
    uint a = keys[left], b = keys[left + distance];
    bool ascending = (left & size) == 0;
    keys[left] = ascending ? min(a, b) : max(a, b);
    keys[left + distance] = ascending ? max(a, b) : min(a, b);
}
