// Results and private arrays outlast barriers, a callee reads what others wrote, and one callee holds a barrier.
//! global 42
//! local 21
//! arg rounds: uint = 3
//! arg out: uint[42]
//! expect out = sum(k, 3, i / 21 * 21 + (i + k + 1) % 21) + 100 * (i / 21 * 21 + (i + 5) % 21)
#define EIGHT(step) step step step step step step step step
#define STAY_A_CALL(v) if (v > 1000000) { EIGHT(EIGHT(v = v * v + 1;)) }

__attribute__((noinline)) void take(uint *to, local const uint *ring, uint distance) {
    STAY_A_CALL(distance)
    *to = ring[(get_local_id(0) + distance) % get_local_size(0)];
}

__attribute__((noinline)) void publish(local uint *ring, uint value) {
    STAY_A_CALL(value)
    barrier(CLK_LOCAL_MEM_FENCE);
    ring[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void test(uint rounds, global uint *out) {
    local uint ring[21];
    uint seen[4], last, sum = 0;
    publish(ring, get_global_id(0));
    for (uint round = 0; round < rounds; round++) {
        take(seen + round, ring, 1);
        publish(ring, seen[round]);
    }
    take(&last, ring, 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint round = 0; round < rounds; round++)
        sum += seen[round];
    out[get_global_id(0)] = sum + 100 * last;
}
