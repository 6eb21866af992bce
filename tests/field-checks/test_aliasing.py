"""Memory that is read as one type after it was written as another, as hash and codec kernels do."""

import pytest
from rawcl import Device, equal

pytestmark = pytest.mark.beyond_spec


def test_private_words_written_as_halves():
    equal(
        Device()
        .built("""kernel void k(global int *out) {
        uint words[8] = {0};
        int a = out[0] + 1, b = out[1] + 2;
        words[a] = 0x11112222;
        ((ushort *)words)[b] = 0x3333;
        out[0] = words[a];
    }""")
        .run(words=2),
        [0x11113333, 0],
    )


def test_global_int_overwritten_as_float():
    equal(
        Device()
        .built("""kernel void k(global int *out) {
        int a = out[0] + 1, b = out[2] + 1;
        out[a] = 1;
        ((global float *)out)[b] = 2.0f;
        out[2] = out[a];
    }""")
        .run(words=3),
        [0, 0x40000000, 0x40000000],
    )
