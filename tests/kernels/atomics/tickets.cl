// Every work-item gets a different old value, from a uniform address.
//! global 210
//! local 35
//! arg next: uint[1] = 0
//! arg taken: uint[210] = 0
//! expect next = 140
//! expect taken = i < 140
kernel void test(global uint *next, global uint *taken) {
    if (get_global_id(0) % 3)
        atomic_inc(&taken[atomic_inc(next)]);
}
