"""Builds and launches one kernel on numpy arrays."""

import ctypes as c
import os
import subprocess
import tempfile

import numpy as np
import rawcl as cl
from rawcl import Size, lib, ok

NOBODY = 65534
SEVEN = "kernel void k(global int *out) { out[get_global_id(0)] = 7; }\n"


class InPlace:
    """An array that the buffer uses through CL_MEM_USE_HOST_PTR."""

    def __init__(self, data):
        self.data = data


class Device(cl.Device):
    def call(self, program, items, group, *arguments):
        """Runs the kernel `k`, and reads every array back into itself. Returns the first."""
        kernel, buffers = program.kernel("k"), []
        for index, argument in enumerate(arguments):
            data, flags = (
                (argument.data, cl.USE_HOST_PTR) if isinstance(argument, InPlace) else (argument, cl.COPY_HOST_PTR)
            )
            if isinstance(data, np.ndarray):
                buffers.append((self.buffer(data, flags), data))
                ok(cl.set_buffer(kernel, buffers[-1][0], index))
            else:
                value = (np.int32(data) if isinstance(data, int) else data).tobytes()
                ok(lib.clSetKernelArg(kernel, index, Size(len(value)), value))
        ok(cl.enqueue(self.queue, kernel, items, group))
        for buffer, data in buffers:
            ok(cl.read(self.queue, buffer, data))
        ok(lib.clFinish(self.queue))
        return buffers[0][1]

    def run(self, text, items, group, *arguments, options=""):
        return self.call(self.built(text, options), items, group, *arguments)


def run(*arguments, **options):
    return Device().run(*arguments, **options)


def ints(count):
    return np.zeros(count, np.int32)


def noise(count, kind=np.uint32):
    return np.random.default_rng(7).integers(0, np.iinfo(kind).max, count, kind, endpoint=True)


def same(got, want):
    got, want = np.ravel(got), np.ravel(want)
    wrong = np.flatnonzero(got != want)
    assert not wrong.size, f"{wrong.size} of {got.size} differ; [{wrong[0]}] is {got[wrong[0]]}"


def printed(text, items, *arguments):
    """What the kernel prints. Its first argument is a word to spare."""
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 1)
        run(text, items, None, ints(1), *arguments)
        c.CDLL(None).fflush(None)
        file.seek(0)
        return file.read().decode()


def gcc(text, *options):
    subprocess.run(["gcc", "-std=gnu11", "-x", "c", "-", *options], input=text.encode(), check=True)
