"""Kernels that use pipes, enqueue others or print, and command buffers."""

import ctypes
import os
import sys
import tempfile
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from drivers import Failure
from features.rig import GROUP, Case, Rig, Trial, expect

PIPE = """
kernel void put(global const T *in, write_only pipe T p) { T packet = in[get_global_id(0)]; MOVE(write) }
kernel void get(global T *out, read_only pipe T p) { T packet = 0; MOVE(read) out[get_global_id(0)] = packet; }
"""
PIPE_MOVES = {
    "single": "way##_pipe(p, &packet);",
    "reserved": """reserve_id_t id = work_group_reserve_##way##_pipe(p, get_local_size(0)); \\
        if (is_valid_reserve_id(id)) { way##_pipe(p, id, get_local_id(0), &packet); \\
        work_group_commit_##way##_pipe(p, id); }""",
}
ENQUEUE = """kernel void k(global uint *out, uint length) {
    uint first = get_global_id(0) * length;
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(length),
                   ^{ uint i = first + get_global_id(0); out[i] = i * i; });
}"""
STEP = "kernel void k(global uint *data, uint step) { size_t i = get_global_id(0); data[i] = step ? data[i] + i : 0; }"
# What a work-item prints, and the same for Python.
PRINTS = {
    "integers": ('"item %d of %x\\n", i, 3 * i', lambda i: f"item {i} of {3 * i:x}"),
    "reals": ('"%.3f %e\\n", i / 8.0f, i * 2.0f', lambda i: f"{i / 8:.3f} {i * 2:e}"),
    "text": ('"%s %v2hld\\n", "pair", (int2)(i, 1)', lambda i: f"pair {i},1"),
}


def pipe(style: str, words: int, rig: Rig, packets: int) -> Trial:
    source = f"typedef uint{words if words > 1 else ''} T;\n#define MOVE(way) {PIPE_MOVES[style]}{PIPE}"
    data = np.arange(packets * words, dtype=np.uint32)
    channel, out = cl.Pipe(rig.context, 0, 4 * words, packets), rig.buffer(np.zeros_like(data))
    kernels = [rig.kernel(source, rig.buffer(data), channel, name="put"), rig.kernel(source, out, channel, name="get")]

    def run() -> None:
        for kernel in kernels:
            rig.launch(kernel, packets)

    return Trial(run, lambda: expect(np.sort(rig.read(out, data.dtype)), data))


def device_enqueue(rig: Rig, length: int) -> Trial:
    """Each work-item of a group enqueues a kernel of `length` work-items."""
    flags = cl.command_queue_properties
    properties: Any = flags.ON_DEVICE | flags.ON_DEVICE_DEFAULT | flags.OUT_OF_ORDER_EXEC_MODE_ENABLE
    rig.kept.append(cl.CommandQueue(rig.context, rig.device, properties))
    want = np.arange(GROUP * length, dtype=np.uint32) ** 2
    out = rig.buffer(np.zeros_like(want))
    kernel = rig.kernel(ENQUEUE, out, np.uint32(length))
    return Trial(partial(rig.launch, kernel, GROUP), lambda: expect(rig.read(out, want.dtype), want))


def extension(rig: Rig, name: str, result: Any = ctypes.c_int) -> Any:
    """A function that pyopencl does not wrap."""
    find = ctypes.CDLL("libOpenCL.so.1").clGetExtensionFunctionAddressForPlatform
    find.restype = ctypes.c_void_p
    return ctypes.CFUNCTYPE(result)(find(handle(rig.device.platform), name.encode()))


def handle(wrapper: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(wrapper.int_ptr)


def succeed(status: int) -> None:
    if status:
        raise Failure(f"error {status}")


def command_buffer(rig: Rig, launches: int) -> Trial:
    out = rig.buffer(np.zeros(GROUP, np.uint32))
    create = extension(rig, "clCreateCommandBufferKHR", ctypes.c_void_p)
    commands = ctypes.c_void_p(create(1, ctypes.byref(handle(rig.queue)), None, None))
    record, size = extension(rig, "clCommandNDRangeKernelKHR"), ctypes.byref(ctypes.c_size_t(GROUP))
    # Each launch waits for the one before it: drivers differ in whether that goes without saying.
    points = [ctypes.byref(ctypes.c_uint()) for _ in range(launches)]
    for step, point in enumerate(points):
        kernel = rig.kernel(STEP, out, np.uint32(step))
        waits = (1, points[step - 1]) if step else (0, None)
        succeed(record(commands, None, None, handle(kernel), 1, None, size, size, *waits, point, None))
    succeed(extension(rig, "clFinalizeCommandBufferKHR")(commands))
    enqueue = extension(rig, "clEnqueueCommandBufferKHR")
    want = np.arange(GROUP) * (launches - 1)
    return Trial(lambda: succeed(enqueue(0, None, commands, 0, None, None)), lambda: expect(rig.read(out, "u4"), want))


def printf(name: str, rig: Rig, items: int) -> Trial:
    arguments, line = PRINTS[name]
    kernel = rig.kernel(f"kernel void k(void) {{ int i = get_global_id(0); printf({arguments}); }}")
    output = tempfile.TemporaryFile(buffering=0)
    os.dup2(output.fileno(), sys.stdout.fileno())

    def run() -> None:
        output.seek(0)
        output.truncate()
        rig.launch(kernel, items)

    def check() -> None:
        output.seek(0)
        expect(sorted(output.read().decode().splitlines()), sorted(map(line, range(items))))

    return Trial(run, check)


FAMILIES = {
    "pipe": [
        Case(f"{style}_{4 * words}", partial(pipe, style, words), (256, 1 << 16), "__opencl_c_pipes")
        for style in PIPE_MOVES
        for words in (1, 16)
    ],
    "device_enqueue": [Case("children", device_enqueue, (16, 1 << 14), "__opencl_c_device_enqueue")],
    "command_buffer": [Case("launches", command_buffer, (2, 200), "cl_khr_command_buffer")],
    "printf": [Case(name, partial(printf, name), (GROUP, 4096)) for name in PRINTS],
}
