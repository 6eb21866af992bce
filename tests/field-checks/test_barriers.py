"""Barriers inside control flow that is uniform at run time but not provably so."""

import numpy as np
import pyopencl
import pyopencl.array
import pytest
from rawcl import equal, pyopencl_context


def run(text, items, group, *scalars):
    context = pyopencl_context()
    queue = pyopencl.CommandQueue(context)
    out = pyopencl.array.to_device(queue, np.zeros(items, np.int32))
    kernel = pyopencl.Kernel(pyopencl.Program(context, text).build(), "k")
    kernel(queue, (items,), (group,), out.data, *map(np.int32, scalars))
    return out.get()


def test_conditional_barriers_in_nested_loops_run_each_statement_once():
    text = """
    kernel void k(global int *out, int rows, int first, int second) {
        volatile global int *mine = out + get_global_id(0);
        for (int row = 0; row < rows; row++)
            for (int column = 0; column <= row; column++) {
                *mine += 1;
                if (first) barrier(CLK_GLOBAL_MEM_FENCE);
                if (second > column) barrier(CLK_GLOBAL_MEM_FENCE);
                *mine += 100;
            }
        if (second) barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0) *mine += 10000;
    }"""
    for first, second in [(0, 0), (1, 0), (0, 2), (1, 3)]:
        equal(run(text, 8, 4, 3, first, second), [10606, 606, 606, 606] * 2, (first, second))


@pytest.mark.parametrize("group", [1, 7, 64])
def test_tree_reduction_with_a_divergent_tail(group):
    text = """
    kernel void k(global int *out) {
        local int sums[64];
        uint me = get_local_id(0), size = get_local_size(0);
        sums[me] = get_global_id(0) + 1;
        for (uint step = 1; step < size; step <<= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * step * me;
            if (at >= size) continue;
            sums[at] += at + step < size ? sums[at + step] : 0;
        }
        if (me == 0) out[get_global_id(0)] = sums[0];
    }"""
    want = np.zeros((3, group), np.int32)
    want[:, 0] = np.arange(1, 3 * group + 1).reshape(3, group).sum(axis=1)
    equal(run(text, 3 * group, group), want.ravel())


def test_barrier_in_the_common_iterations_of_an_uneven_loop():
    """Legal: on any iteration, either every work-item reaches the barrier or none does."""
    text = """
    kernel void k(global int *out, int common) {
        local int slots[2][8];
        int me = get_local_id(0), total = 0;
        for (int turn = 0; turn < common + me; turn++) {
            if (turn < common) {
                slots[turn][me] = 10 * me + turn;
                barrier(CLK_LOCAL_MEM_FENCE);
                total += slots[turn][7 - me];
            }
            total += 1000;
        }
        out[me] = total;
    }"""
    equal(run(text, 8, 8, 2), [20 * (7 - me) + 1 + 1000 * (2 + me) for me in range(8)])
