"""Pointers cast to other types. Hash and image code does this, and x86 drivers let it work."""

import numpy as np
import pytest
from kit import InPlace, noise, run, same

pytestmark = pytest.mark.beyond_spec


def words_at(rows, offsets, kind):
    size = np.dtype(kind).itemsize
    return np.array([row[at : at + size].view(kind)[0] for row, at in zip(rows, offsets, strict=True)])


def test_word_read_at_any_byte_of_a_buffer():
    text = """
    kernel void k(global uint *out, global const uchar *in) {
        out[get_global_id(0)] = *(global const uint *)(in + 3 * get_global_id(0));
    }"""
    data = noise(256, np.uint8)
    same(run(text, 64, 64, np.zeros(64, np.uint32), data), words_at([data] * 64, np.arange(64) * 3, np.uint32))


def test_wide_vectors_in_host_memory_that_malloc_aligned():
    text = "kernel void k(global float16 *data) { data[get_global_id(0)] *= 2; }"
    space = np.ones(16 * 40, np.float32)
    data = space[(16 - space.ctypes.data) % 64 // 4 :][: 16 * 37]
    same(run(text, 37, 1, InPlace(data)), 2)


def test_private_words_rewritten_as_longs():
    text = """
    void scramble(ulong *lanes, int count) { for (int at = 0; at < count; at++) lanes[at] = ~lanes[at]; }
    kernel void k(global uint *out, int count) {
        uint me = get_global_id(0), words[16] __attribute__((aligned(8)));
        for (int at = 0; at < 16; at++) words[at] = me + at;
        scramble((ulong *)words, count);
        out[me] = words[3];
    }"""
    same(run(text, 32, 32, np.zeros(32, np.uint32), 8), ~(np.arange(32, dtype=np.uint32) + 3))


def test_sliding_window_over_a_private_buffer_in_a_hash():
    text = """
    uint word_at(const uchar *place) { return *(const uint *)place; }
    kernel void k(global uint *out, int length) {
        uint me = get_global_id(0), mixed = 0;
        uchar bytes[64];
        for (int at = 0; at < length; at++) bytes[at] = me * 7 + at * at;
        for (int at = 0; at + 4 <= length; at++) {
            mixed += word_at(bytes + at);
            for (int turn = 0; turn < length; turn++) mixed = (mixed ^ mixed >> 7) * 31 + turn;
        }
        out[me] = mixed;
    }"""
    data = (np.arange(64)[:, None] * 7 + np.arange(12) ** 2).astype(np.uint8)
    want = np.zeros(64, np.uint32)
    for at in range(9):
        want += words_at(data, [at] * 64, np.uint32)
        for turn in range(12):
            want = (want ^ want >> np.uint32(7)) * np.uint32(31) + np.uint32(turn)
    same(run(text, 64, 64, np.zeros(64, np.uint32), 12), want)
