"""Sub-group functions after code in which the work-items went different ways."""

from rawcl import Device, equal


def test_shuffle_after_a_divergent_loop_sees_the_whole_sub_group():
    out = (
        Device()
        .built(
            """kernel void k(volatile global int *out) {
        int i = get_global_id(0);
        uint v = i;
        for (int j = 0; j < i % 7 * 50; j++) { v = v * 3 + out[256 + (v & 63)]; if (v % 97 == 5) break; }
        out[320 + i] = v;
        out[i] = sub_group_shuffle_xor(i, 1) + popcount(sub_group_ballot(1).x) - get_sub_group_size();
    }""",
            "-cl-std=CL3.0",
        )
        .run(items=256, group=128, words=576)
    )
    equal(out[:256], [i ^ 1 for i in range(256)])
