// Needs all that a loader has to provide: relocated constants and variables, local memory and an arena.
constant int primes[4] = {2, 3, 5, 7};
global int offsets[2] = {1000, 2000};
global int *global chosen = &offsets[1];

kernel void mirror(global int *data, local int *shared, int scale) {
    size_t me = get_local_id(0);
    int own = data[get_global_id(0)];
    shared[me] = own * scale;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[get_local_size(0) - 1 - me] + primes[own % 4] + *chosen;
}
