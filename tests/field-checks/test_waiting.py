"""Work-items and groups that wait for one another. The specification promises no such progress.

Most are for a CPU: a simulated GPU runs one group at a time, and a real one its lanes in step.
"""

import pytest
from kit import Device, ints, run, same

pytestmark = pytest.mark.beyond_spec


def test_lock_released_inside_its_loop():
    """The form that is written so that lanes in step cannot deadlock."""
    text = """
    kernel void k(volatile global int *counts, global int *locks) {
        int bin = get_global_id(0) % 3;
        bool waiting = true;
        while (waiting) {
            if (atomic_cmpxchg(locks + bin, 0, 1) == 0) {
                counts[bin] += 1;
                mem_fence(CLK_GLOBAL_MEM_FENCE);
                atomic_xchg(locks + bin, 0);
                waiting = false;
            }
            mem_fence(CLK_GLOBAL_MEM_FENCE);
        }
    }"""
    same(run(text, 192, 64, ints(3), ints(3)), [64] * 3)


def test_lock_by_counting_up():
    text = """
    kernel void k(global int *out, global int *lock, global const int *in) {
        int me = get_global_id(0), mixed = in[me];
        for (int turn = 0; turn < 40; turn++) mixed = (mixed * 3 + turn) & 0xffff;
        while (atomic_inc(lock) != 0) {}
        out[0] += mixed != -1;
        out[1 + me] = mixed;
        atomic_xchg(lock, 0);
    }"""
    same(Device().needs_cpu().run(text, 64, 64, ints(65), ints(1), ints(64))[0], 64)


def test_lock_in_a_kernel_that_asks_for_its_sub_group():
    text = """
    kernel void k(volatile global int *count, global int *lock) {
        int ones = sub_group_reduce_add(1);
        while (atomic_cmpxchg(lock, 0, 1)) {}
        *count += ones > 0;
        atomic_xchg(lock, 0);
    }"""
    device = Device().needs_cpu().needs("cl_intel_subgroups", "cl_khr_subgroups")
    same(device.run(text, 64, 64, ints(1), ints(1), options="-cl-std=CL3.0"), [64])
