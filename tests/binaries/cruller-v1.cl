// Touches each part of the container and of the calling convention.
constant int weights[4] = {1, 10, 100, 1000};
global int launches[2] = {0, 5};
global int *global counter = &launches[1];
global int zeroed;

kernel void mirror(global int *data, local int *shared, int add, read_only image2d_t image, sampler_t sampler) {
    local int own[4];
    size_t me = get_local_id(0), other = get_local_size(0) - 1 - me;
    int kept = data[get_global_id(0)];
    shared[me] = kept * weights[me];
    own[me] = read_imagei(image, sampler, (int2)(me, 0)).x;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[other] + own[other] + kept + add + *counter + zeroed;
}

kernel void count(void) { zeroed = ++*counter; }
