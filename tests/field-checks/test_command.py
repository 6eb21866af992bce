"""The command `cruller`, which must be on the PATH beside its library, and the ICD loaders."""

import glob
import importlib.util
import os
import shutil
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from rawcl import equal, write_file

pytestmark = [pytest.mark.beyond_spec, pytest.mark.host]

BLUR = """kernel void blur(global int *out, int step) {
    int at = get_global_id(0) * step;
    out[at] = 1;
}
"""
COUNT_PLATFORMS = """
import ctypes
count = ctypes.c_uint()
ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(count))
print(count.value)
"""


def library():
    return os.path.join(os.path.dirname(shutil.which("cruller")), "libcruller.so")


def wheels_loader():
    """Environment in which libOpenCL.so.1 is the loader that pyopencl's wheel carries: ocl-icd 2.3.5 or later."""
    (found,) = glob.glob(os.path.join(os.path.dirname(importlib.util.find_spec("pyopencl").origin), ".libs/libOpenCL*"))
    os.mkdir("loader")
    os.symlink(found, "loader/libOpenCL.so.1")
    return {"LD_LIBRARY_PATH": os.path.abspath("loader")}


def output(command, env):
    """What a command prints, with no loader variables but those in `env`."""
    rest = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OCL_ICD_", "OPENCL_", "PYOPENCL_HOME", "LD_LIBRARY_PATH"))
    }
    return subprocess.run(command, env={**rest, **env}, stdout=subprocess.PIPE, text=True).stdout


def test_exec_offers_one_platform_to_the_wheels_loader():
    """ocl-icd 2.3.5 reads both OCL_ICD_VENDORS and OCL_ICD_FILENAMES, and does not look for repeats."""
    command = ["cruller", "exec", "--", sys.executable, "-c", COUNT_PLATFORMS]
    equal(output(command, wheels_loader() | {"OCL_ICD_FILENAMES": library()}), "1\n")


@pytest.mark.parametrize("way", ["OCL_ICD_FILENAMES", "carriage-return", "bare-name", "bare-icd-name"])
def test_doctor_agrees_with_the_loader(way):
    os.mkdir("vendors")
    env = {"OCL_ICD_VENDORS": os.path.abspath("vendors")}
    if way == "OCL_ICD_FILENAMES":
        env |= wheels_loader() | {way: library()}
    elif way == "carriage-return":  # loaders drop a final newline and nothing else
        write_file("vendors/cruller.icd", library() + "\r\n")
    elif way == "bare-name":  # only the dynamic linker can say whether this is found
        write_file("vendors/cruller.icd", "libcruller.so\n")
    else:  # ocl-icd looks for a file with no folder in OPENCL_VENDOR_PATH
        write_file("vendors/own.icd", library() + "\n")
        env = {"OPENCL_VENDOR_PATH": os.path.abspath("vendors"), "OCL_ICD_VENDORS": "own.icd"}
    platforms = int(output([sys.executable, "-c", COUNT_PLATFORMS], env))
    report = output(["cruller", "doctor"], env)
    assert ("PROBLEM" in report) == (platforms == 0), f"the loader finds {platforms} platforms, but:\n{report}"


def test_the_backtrace_of_a_wild_store_names_its_kernel():
    write_file("blur.cl", BLUR)
    run = ["cruller", "run", "blur.cl", "out:out.npy:1000", "1000000"]
    text = subprocess.run(
        ["gdb", "-batch", "-nx", "-ex", "run", "-ex", "backtrace 1", "--args", *run], capture_output=True, text=True
    ).stdout
    assert "SIGSEGV" in text and "blur" in text.partition("#0")[2], text[-300:]


def test_a_16_bit_png_is_read_whole():
    """A 12-bit camera's dark frame."""
    pixels = np.uint16([[0, 50, 100, 200], [250, 300, 1000, 4095]])

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    with open("dark.png", "wb") as file:
        file.write(
            b"\x89PNG\r\n\x1a\n"
            + chunk(b"IHDR", struct.pack(">IIBBBBB", 4, 2, 16, 0, 0, 0, 0))
            + chunk(b"IDAT", zlib.compress(rows))
            + chunk(b"IEND", b"")
        )
    write_file("keep.cl", "kernel void keep(global float *p) {}")
    subprocess.run(["cruller", "run", "keep.cl", "inout:dark.png:out.npy"], check=True)
    equal(np.rint(np.load("out.npy").ravel() * 65535), pixels.ravel())


def test_run_does_not_silently_repeat_a_kernel_of_one_dimension():
    write_file("add.cl", "kernel void add(global int *p) { p[get_global_id(0)] += 1; }")
    np.save("in.npy", np.arange(6, dtype=np.int32).reshape(2, 3))
    run = subprocess.run(["cruller", "run", "add.cl", "inout:in.npy:out.npy"], capture_output=True, text=True)
    assert run.returncode == 2 and "--global 6" in run.stderr, run.stderr
