"""Small mistakes in kernels that do no harm on the GPUs that their authors use."""

import numpy as np
import pytest
from kit import ints, run, same

pytestmark = pytest.mark.beyond_spec


def test_unrolled_loop_reads_one_past_a_private_array():
    text = """
    kernel void k(global int *out, global int *spare) {
        int me = get_global_id(0), taps[4], total = 0;
        for (int at = 0; at < 4; at++) taps[at] = me + at;
        for (int at = 0; at < 4; at++) {
            total += taps[at];
            if (taps[at + 1] < taps[at]) spare[me] = at;
        }
        out[me] = total;
    }"""
    same(run(text, 32, 32, ints(32), ints(32)), 4 * np.arange(32) + 6)


def test_signed_hash_is_tested_for_wrapping():
    text = """
    kernel void k(global int *out) {
        int seed = (get_global_id(0) & 0xffff) + 1;
        int hash = seed * 668265261;
        if (hash < 0) hash = ~hash;
        out[get_global_id(0)] = hash % 1000;
    }"""
    wrapped = (np.arange(1, 65) * 668265261).astype(np.int32)
    same(run(text, 64, 64, ints(64)), np.where(wrapped < 0, ~wrapped, wrapped) % 1000)
