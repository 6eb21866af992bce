"""Separate compilation, embedded headers, libraries and link errors."""

import os

import pytest
import rawcl as cl
from rawcl import equal

CALLER = "int f(int);\nkernel void k(global int *out) { *out = f(10); }\n"


def test_embedded_headers_with_nested_names():
    device = cl.Device()
    headers = [
        ("pkg/v1/detail/base.h", "#define BASE 30\n"),
        ("pkg/api.h", '#include "pkg/v1/detail/base.h"\n#define TOTAL (BASE + 4)\n'),
    ]
    text = "#include <pkg/api.h>\nkernel void k(global int *out) { *out = TOTAL; }\n"
    equal(device.linked([device.compiled(text, headers=headers)]).run(), [34])


def test_first_embedded_header_wins_over_later_ones_and_the_disk():
    cl.write_file("disk/pick.h", "#define PICK 3\n")
    device = cl.Device()
    headers = [("pick.h", "#define PICK 1\n"), ("pick.h", "#define PICK 2\n")]
    text = '#include "pick.h"\nkernel void k(global int *out) { *out = PICK; }\n'
    unit = device.compiled(text, f"-I {os.path.abspath('disk')}", headers)
    equal(device.linked([unit]).run(), [1])


@pytest.mark.parametrize("definitions", [0, 2], ids=["missing", "duplicate"])
def test_link_error_returns_a_program_that_reports_it(definitions):
    """A link that can begin returns a program object, which is the only way to read its log."""
    device = cl.Device()
    caller = device.compiled(CALLER)
    bodies = [device.compiled(f"int f(int x) {{ return x + {n}; }}\n") for n in (1, 2)]
    program, code = device.link([caller] + bodies[:definitions])
    equal(code, cl.LINK_PROGRAM_FAILURE)
    assert program, "no program object came back"
    equal(program.status(), cl.STATUS_ERROR)
    equal(device.linked([caller, bodies[0]]).run(), [11], "the inputs must stay usable")


@pytest.mark.parametrize("name", ["never_defined", "getpid"])
def test_undefined_function_fails_the_build(name):
    """It must neither wait for the launch nor resolve to a symbol of the host process."""
    program = cl.Device().source(f"int {name}(void);\nkernel void k(global int *out) {{ *out = {name}(); }}\n")
    equal(program.build(), cl.BUILD_PROGRAM_FAILURE)
    equal(program.status(), cl.STATUS_ERROR)


def test_objects_and_libraries_round_trip_through_binaries():
    device = cl.Device()

    def reloaded(program, kind):
        equal(program.binary_type(), kind)
        copy = device.loaded(program.binary())
        equal(copy.binary_type(), kind, "after reloading")
        return copy

    def unit(text):
        return reloaded(device.compiled(text), cl.TYPE_OBJECT)

    def library(*inputs):
        return reloaded(device.linked(inputs, "-create-library"), cl.TYPE_LIBRARY)

    inner = library(unit("static int own(void) { return 3; }\nint g(int x) { return x * own(); }"))
    outer = library(
        inner, unit("int g(int);\nstatic int own(void) { return 7; }\nint f(int x) { return g(x) + own(); }")
    )
    executable = reloaded(device.linked([unit(CALLER), outer]), cl.TYPE_EXECUTABLE)
    cl.ok(executable.build())
    equal(executable.run(), [37])
