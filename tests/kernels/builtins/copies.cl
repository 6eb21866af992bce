// A strided copy gathers whole elements, and a three-element vector takes the room of four.
//! may-skip clang
//! global 6
//! local 6
//! arg in: short[80] = i
//! arg out: short[40]
//! expect out = i % 4 == 3 ? any : i / 4 * 8 + i % 4
kernel void test(global short3 *in, global short3 *out) {
    local short3 shared[10];
    event_t event = async_work_group_strided_copy(shared, in, 10, 2, 0);
    wait_group_events(1, &event);
    event = async_work_group_copy(out, shared, 10, 0);
    wait_group_events(1, &event);
}
