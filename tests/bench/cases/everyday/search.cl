// Binary search of a sorted table.
__kernel void search(__global int *places, __global const uint *wanted, __global const uint *table, int n)
{
    uint key = wanted[get_global_id(0)];
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[get_global_id(0)] = low;
}
