// Uses every kind of input that the other samples leave out.
constant sampler_t wrap = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
constant int primes[4] = {2, 3, 5, 7};
typedef struct { char tag; int4 numbers; } Record;
kernel void every(global int *out, read_only image2d_t image, sampler_t clamp, Record record, char small,
                  constant int *picks, local int *shared, global int *unused) {
    local int fixed[64];
    volatile int stack[600];
    int x = get_global_id(0) - get_global_offset(0), me = get_local_id(0);
    stack[picks[0] + me] = x;
    shared[me] = fixed[me] = 100 * stack[picks[0] + me];
    barrier(CLK_LOCAL_MEM_FENCE);
    int values[] = {
        shared[63 - me] + fixed[me ^ 1], read_imagei(image, clamp, (float2)(x - 0.5f, 0.5f)).x,
        read_imagei(image, wrap, (float2)((x + 0.5f) / 4, 0.5f)).x, record.tag + record.numbers.w + small,
        primes[picks[1]], get_image_width(image) + get_num_groups(0) + get_global_size(0) + get_work_dim(),
    };
    for (int i = 0; i < 6; i++) out[6 * x + i] = values[i];
}
