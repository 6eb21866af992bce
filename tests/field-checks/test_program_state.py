"""A program object across builds, failures and queries."""

import ctypes as c

import pytest
import rawcl as cl
from rawcl import equal, lib, ok

SWITCHED = """
kernel void k(global int *out) { *out = VALUE; }
#ifdef EXTRA
kernel void extra(global int *out) { *out = -VALUE; }
#endif
"""


def test_retained_program_can_be_rebuilt():
    """Only attached kernels forbid a rebuild; a second reference does not."""
    program = cl.Device().source(SWITCHED)
    ok(lib.clRetainProgram(program.handle))
    ok(program.build("-D VALUE=3 -D EXTRA"))
    equal(program.kernel_names(), ["extra", "k"])
    ok(program.build("-D VALUE=4"))
    equal((program.kernel_count(), program.kernel_names()), (1, ["k"]))
    equal(program.build_info(cl.BUILD_OPTIONS).rstrip(b"\0").split(), [b"-D", b"VALUE=4"])
    equal(cl.create("clCreateKernel", program.handle, b"extra")[1], cl.INVALID_KERNEL_NAME)
    equal(program.run(), [4])


def test_refused_rebuild_leaves_the_program_intact():
    """The status describes the last build performed, and a refused call performs none."""
    device = cl.Device()
    program = device.built(SWITCHED, "-D VALUE=5")
    kernel = program.kernel("k")
    equal(program.build("-D VALUE=6"), cl.INVALID_OPERATION)
    equal(program.status(), cl.STATUS_SUCCESS)
    equal(device.launch(kernel), [5])


@pytest.mark.parametrize(
    "options, code",
    [
        ("-D VALUE=undeclared", cl.BUILD_PROGRAM_FAILURE),
        ("-D VALUE=1 -cl-no-such-option", cl.INVALID_BUILD_OPTIONS),
    ],
    ids=["bad-source", "bad-option"],
)
def test_program_recovers_from_failed_builds(options, code):
    program = cl.Device().source(SWITCHED)
    for _ in range(2):
        equal(program.build(options), code)
        program.log()
        equal(cl.create("clCreateKernel", program.handle, b"k")[1], cl.INVALID_PROGRAM_EXECUTABLE)
    equal(program.build("-D VALUE=7"), cl.SUCCESS, program.log())
    equal(program.run(), [7])


@pytest.mark.parametrize("route", ["build", "link"])
def test_program_without_kernels(route):
    device, text = cl.Device(), "int plain(int x) { return x + 1; }\n"
    program = device.built(text) if route == "build" else device.linked([device.compiled(text)])
    equal((program.kernel_count(), program.kernel_names()), (0, []))
    count = c.c_uint(9)
    ok(lib.clCreateKernelsInProgram(program.handle, 0, None, c.byref(count)))
    equal(count.value, 0)
    equal(cl.create("clCreateKernel", program.handle, b"plain")[1], cl.INVALID_KERNEL_NAME)


def test_kernel_names_with_exact_and_short_buffers():
    names = ["a", "a_much_longer_name", "mid"]
    program = cl.Device().built("".join(f"kernel void {name}(global int *out) {{ *out = 1; }}\n" for name in names))
    needed = len(";".join(names)) + 1
    for size in range(needed, 0, -1):
        space, reported = c.create_string_buffer(b"#" * 64, 64), cl.Size()
        code = lib.clGetProgramInfo(program.handle, cl.PROGRAM_KERNEL_NAMES, cl.Size(size), space, c.byref(reported))
        equal(space.raw[size:], b"#" * (64 - size), "written past the buffer")
        equal(code, cl.SUCCESS if size == needed else cl.INVALID_VALUE, f"with size {size}")
        if size == needed:
            equal((reported.value, sorted(space.value.decode().split(";"))), (needed, names))
