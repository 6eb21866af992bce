"""The option string is a list of words, some of them quoted."""

import os

import pytest
import rawcl as cl
from rawcl import equal


@pytest.mark.parametrize(
    "directory, spelling",
    [
        pytest.param("plain", '-I "{}"', id="quoted"),
        pytest.param("two  words/and more", '-I "{}"', id="spaces"),
        pytest.param("it's here", '-I "{}"', id="apostrophe"),
        pytest.param("lib-g/x-w/y-cl-opt-disable", "-I {}", id="looks-like-options"),
        pytest.param("two words", '-I"{}"', id="joined", marks=pytest.mark.beyond_spec),
    ],
)
def test_include_directory(directory, spelling):
    cl.write_file(f"{directory}/answer.h", "#define ANSWER 40\n")
    options = f"-D BEFORE=1 {spelling.format(os.path.abspath(directory))} -D AFTER=2"
    text = '#include "answer.h"\nkernel void k(global int *o) { *o = ANSWER + BEFORE + AFTER; }\n'
    equal(cl.Device().built(text, options).run(), [43])


def test_option_names_inside_a_macro_value_are_not_options():
    text = "kernel void k(global int *out) { int cl = 2, std = 3, g = 4, w = 5; *out = SUM; }\n"
    options = "-D UNUSED=x-cl-std=CL9.9 -D SUM=100-cl-std-g-w"
    equal(cl.Device().built(text, options).run(), [86])
