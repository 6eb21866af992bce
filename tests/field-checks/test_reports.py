"""The driver inside real applications: their runtimes, their bundled libraries, and what they assume of a vendor."""

import ctypes as c
import os
import subprocess
import threading

import isolate
import numpy as np
import pytest
import rawcl as cl
from kit import SEVEN, Device, gcc, ints, same
from rawcl import Handle, equal

pytestmark = pytest.mark.beyond_spec

BUILDER = r"""
#include <stdio.h>
void *clCreateContext(), *clCreateProgramWithSource();
int clGetPlatformIDs(), clGetDeviceIDs(), clBuildProgram(), clGetProgramBuildInfo();
int main(int count, char **words) {
    static char log[1 << 16];
    void *platform, *device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, 0xfffffffful, 1, &device, NULL)) return 2;
    void *context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    void *program = clCreateProgramWithSource(context, 1, words + 1, NULL, NULL);
    int code = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    clGetProgramBuildInfo(program, device, 0x1183, sizeof log, log, NULL);
    printf("%d %.400s", code, log);
    return code != 0;
}
"""


def test_a_collector_may_stop_a_thread_that_waits_for_a_kernel():
    """libgc, as in Guile, Crystal and Mono, stops each thread with a signal and scans its stack."""
    os.environ["GC_MARKERS"] = "1"
    gc = c.CDLL("libgc.so.1")
    gc.GC_init()
    gc.GC_allow_register_threads()
    device, done = Device().needs_cpu(), threading.Event()
    program = device.built("""kernel void k(global uint *out, int turns) {
        uint x = get_global_id(0);
        for (int turn = 0; turn < turns; turn++) x = (x ^ x >> 7) * 747796405u + turn;
        out[get_global_id(0)] = x;
    }""")
    want = device.call(program, 64, 8, ints(64), 3_000_000)

    def collect():
        base = (Handle * 2)()
        gc.GC_get_stack_base(base)
        gc.GC_register_my_thread(base)
        while not done.wait(0.002):
            gc.GC_gcollect()
        gc.GC_unregister_my_thread()

    collector = threading.Thread(target=collect)
    collector.start()
    try:
        for _ in range(10):
            same(device.call(program, 64, 8, ints(64), 3_000_000), want)
    finally:
        done.set()
        collector.join()


def test_an_application_that_bundles_an_old_cxx_library_can_build():
    """MATLAB and self-contained packages put their own libraries first, through LD_LIBRARY_PATH."""
    os.mkdir("bundle")
    cl.write_file("versions", "GLIBCXX_3.4 { global: *; };")
    for name in ("libstdc++.so.6", "libz.so.1"):
        gcc("int old;", "-shared", f"-Wl,-soname,{name},--version-script=versions", "-o", f"bundle/{name}")
    gcc(BUILDER, "-o", "builder", "-l:libOpenCL.so.1")
    # In a container, the path that was there may be the only way to NVIDIA's driver.
    folders = filter(None, [os.path.abspath("bundle"), os.environ.get("LD_LIBRARY_PATH")])
    environment = {**os.environ, "LD_LIBRARY_PATH": ":".join(folders)}
    run = subprocess.run(["./builder", SEVEN], env=environment, capture_output=True, text=True)
    equal(run.returncode, 0, run.stdout + run.stderr[:400])


def test_a_sub_group_extension_is_usable_with_no_language_option():
    """Applications test for the macro, and then also need the basic sub-group functions."""
    text = """kernel void k(global int *out) {
    #ifdef cl_khr_subgroup_shuffle
        int me = get_global_id(0);
        out[me] = sub_group_shuffle(me, get_sub_group_local_id() ^ 1) + sub_group_reduce_min(100);
    #endif
    }"""
    same(Device().needs("cl_khr_subgroup_shuffle").run(text, 64, 64, ints(64)), (np.arange(64) ^ 1) + 100)


def test_a_source_string_ends_at_its_terminator():
    """The length is the file's size, but reading it as text gave fewer bytes. The rest is whatever the heap held."""
    text = SEVEN.encode() + b"\0\xcd\xcd\xcd"
    program = Device().source(text, lengths=[len(text)])
    equal(program.build(), cl.SUCCESS, program.log())
    equal(program.run(), [7])


def test_a_device_with_half_precision_takes_a_cast_to_half_with_no_pragma():
    """Code generators add the pragma for buffers of `half`, and forget it when only a value in between is one."""
    text = "kernel void k(global int *out) { *out = (half)(*out + 2049.0f); }"
    same(Device().needs("cl_khr_fp16").run(text, 1, 1, ints(1)), 2048)


def print_and_store_far_away():
    text = 'kernel void k(global int *out, long at) { printf("at is %ld\\n", at); out[at] = 1; }'
    Device().run(text, 1, 1, ints(1), np.int64(1 << 44))


def test_what_a_kernel_prints_before_it_crashes_is_shown():
    """That is how people find a wrong index, and why they move a kernel to the CPU."""
    Device().needs_cpu()
    child = isolate.Child(print_and_store_far_away)
    child.process.wait(isolate.TIMEOUT)
    child.stdout.seek(0)
    equal(child.stdout.read(), b"at is %d\n" % (1 << 44))
