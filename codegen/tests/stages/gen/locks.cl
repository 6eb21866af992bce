// Neither a loop that adds floats nor a queue of work is taken for a lock.
// RUN: --show locks
// CHECK-NOT: rejoin
kernel void k(global int *sums, global int *next, global int *out)
{
    for (int at; (at = atomic_inc(next)) < 100;)
        out[at] = at;
    for (int j = 0; j < 2; j++)
        for (int old = sums[j], found; (found = atomic_cmpxchg(sums + j, old, as_int(as_float(old) + 1))) != old;)
            old = found;
}
