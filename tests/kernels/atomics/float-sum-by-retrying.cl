// The two usual ways to add floats with compare-and-swap, and one that is not a sum. Small whole numbers add exactly.
//! global 70
//! arg sums: float[5] = 1, 2, 3, 4, 1
//! arg seen: int[70] = 0
//! expect sums = 1 + sum(k, 35, 2 * k), 2 + sum(k, 35, 2 * k + 1), 3 - sum(k, 70, k), 74, 1024
//! expect seen = 1
typedef union { uint bits; float value; } word;

void add_by_reloading(volatile global float *sum, float term)
{
    word old, new;
    do {
        old.value = *sum;
        new.value = term + old.value;
    } while (atomic_cmpxchg((volatile global uint *)sum, old.bits, new.bits) != old.bits);
}

float subtract(volatile global float *sum, float term)
{
    uint found = as_uint(*sum), expected;
    do {
        expected = found;
        found = atomic_cmpxchg((volatile global uint *)sum, expected, as_uint(as_float(expected) - term));
    } while (found != expected);
    return as_float(found);
}

kernel void test(global float *sums, global int *seen)
{
    int id = get_global_id(0);
    add_by_reloading(sums + id % 2, id);
    subtract(sums + 2, id);
    seen[(int)subtract(sums + 3, -1) - 4]++;
    barrier(CLK_GLOBAL_MEM_FENCE);
    volatile global uint *product = (global uint *)(sums + 4);
    if (id < 10)
        for (uint old = *product; atomic_cmpxchg(product, old, as_uint(as_float(old) + as_float(old))) != old;)
            old = *product;
}
