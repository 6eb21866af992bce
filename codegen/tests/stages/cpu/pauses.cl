// A loop that waits for another work-item pauses. Each attempt is then straight code, and may have lanes.
// RUN-WAITS: --show pauses -- -DLOCK
// RUN-WAITS: --show pauses -- -DCOUNTING_LOCK
// WAITS: call void @cpu.pause
// A retry ends by itself if it runs alone, while lanes would spoil each other's attempts.
// RUN-RETRIES: --show plan -- -cruller-lanes=8 -DRETRY
// RETRIES: a region of k: scalar
// RETRIES-NOT: cpu.pause
// A queue of work is neither.
// RUN-QUEUE: --show plan -- -cruller-lanes=8
// QUEUE: a region of k: {{.*}}with 8 lanes
// QUEUE-NOT: cpu.pause
kernel void k(global int *word, global int *out)
{
#if defined LOCK
    while (atomic_or(word, 1))
        ;
#elif defined COUNTING_LOCK
    while (atomic_inc(word))
        atomic_dec(word);
#elif defined RETRY
    for (int old = 0, found; (found = atomic_cmpxchg(word, old, old * 3 + 1)) != old;)
        old = found;
#else
    for (int at; (at = atomic_inc(word)) < 100;)
        out[at] = at;
#endif
}
