// A lock orders the accesses under it.
//! global 16
//! local 16
//! only cpu
//! arg out: int[16] = 0
//! arg lock: int[1] = 0
//! expect out = 16 * (i == 0)
kernel void test(global int *out, global int *lock)
{
    for (bool is_done = false; !is_done;) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            out[0]++;
            atomic_xchg(lock, 0);
            is_done = true;
        }
    }
}
