// Every clock runs forwards, in both of its forms, and each reading is a new one.
//! needs cl_khr_kernel_clock
//! may-skip gen clang llvm-spirv ocloc
//! global 70
//! local 35
//! arg out: int[210]
//! expect out = 1
#define RUNS_FORWARDS(scope, result) {                                                     \
    ulong first = clock_read_##scope(), second = as_ulong(clock_read_hilo_##scope()), last; \
    int tries = 0;                                                                         \
    do last = clock_read_##scope(); while (last == second && ++tries < 1000000);           \
    result = first <= second && second < last;                                             \
}

kernel void test(global int *out)
{
    size_t i = get_global_id(0);
    RUNS_FORWARDS(device, out[3 * i]);
    RUNS_FORWARDS(work_group, out[3 * i + 1]);
    if (i % 3)
        RUNS_FORWARDS(sub_group, out[3 * i + 2])
    else
        out[3 * i + 2] = 1;
}
