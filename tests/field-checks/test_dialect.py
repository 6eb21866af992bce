"""Spellings and options that some drivers take, and that applications have come to contain."""

import numpy as np
import pytest
from kit import Device, ints, printed, same
from rawcl import equal

pytestmark = pytest.mark.beyond_spec


def evaluates(expression, want, before="", options="", device=None):
    """`n` is 3 and `x` is 0.5, both unknown to the compiler."""
    text = before + f"\nkernel void k(global int *out, int n, float x) {{ *out = {expression}; }}"
    same((device or Device()).run(text, 1, 1, ints(1), 3, np.float32(0.5), options=options), [want])


def test_own_overload_leaves_the_built_in_ones_visible():
    before = "typedef struct { int v; } box;\nint __attribute__((overloadable)) hadd(box a, box b) { return a.v; }"
    evaluates("hadd((box){n}, (box){1}) + hadd(n, 7)", 8, before)


def test_empty_assembly_as_an_optimisation_barrier():
    evaluates("held(n)", 4, 'int held(int v) { __asm__ volatile("" ::: "memory"); return v + 1; }')


def test_compiler_built_in_for_a_remainder():
    evaluates("100 * __builtin_fmodf(n + 0.25f, x)", 25)


def test_cxx_for_opencl_2021():
    evaluates("twice(n)", 6, "template <class T> T twice(T v) { return v + v; }", "-cl-std=CLC++2021")


def test_printf_of_a_string_in_a_buffer():
    text = 'kernel void k(global int *o, global const char *name) { printf("<%s>\\n", name); }'
    equal(printed(text, 1, np.frombuffer(b"word\0", np.uint8).copy()), "<word>\n")
