"""Transfers, fills and maps of buffers and of shared virtual memory, and making both. Sizes are in bytes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from features.rig import Case, Rig, Trial, expect
from spec import Array

SIZES = (4 << 10, 256 << 10, 16 << 20)
BYTE = np.dtype(np.uint8)
COPY = "kernel void k(global uint *to, global const uint *from) { to[get_global_id(0)] = from[get_global_id(0)]; }"
READ_WRITE: Any = cl.map_flags.READ | cl.map_flags.WRITE


def transfer(direction: str, rig: Rig, size: int, width: int | None = None) -> Trial:
    """With a `width`, only the first half of each row of twice that many bytes moves."""
    data, host = rig.random_bytes(size), np.zeros(size, BYTE)
    want, box = data.copy(), dict[str, Any]()
    if width:
        want.reshape(-1, 2 * width)[:, width:] = 0
        for end in ("src", "dst") if direction == "copy" else ("buffer", "host"):
            box |= {f"{end}_origin": (0, 0), f"{end}_pitches": (2 * width,)}
        box["region"] = (width, size // (2 * width))
    source: Any = data if direction == "write" else rig.buffer(data)
    target: Any = host if direction == "read" else rig.buffer(host)
    run = partial(cl.enqueue_copy, rig.queue, target, source, **box)
    return Trial(run, lambda: expect(host if target is host else rig.read(target), want))


def fill(pattern_size: int, rig: Rig, size: int) -> Trial:
    pattern, buffer = rig.random_bytes(pattern_size), rig.buffer(np.zeros(size, BYTE))
    run = partial(cl.enqueue_fill_buffer, rig.queue, buffer, pattern, 0, size)
    return Trial(run, lambda: expect(rig.read(buffer).reshape(-1, pattern_size), pattern))


def map_and_write(uses_host_memory: bool, rig: Rig, size: int) -> Trial:
    # An odd address, at which a driver cannot keep the buffer itself.
    host = np.zeros(size + 1, BYTE)[1:]
    buffer = cl.Buffer(rig.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host) if uses_host_memory else rig.buffer(host)

    def run() -> None:
        mapped: Any = cl.enqueue_map_buffer(rig.queue, buffer, READ_WRITE, 0, (size,), BYTE)[0]
        mapped[-1] = 1
        mapped.base.release(rig.queue)

    return Trial(run, lambda: expect(np.flatnonzero(rig.read(buffer)).tolist(), [size - 1]))


def short_lived(make: Callable[[Rig, Array], Any], rig: Rig, size: int) -> Trial:
    """Makes memory that holds some data, has a kernel read it, and releases it."""
    data, out = rig.random_bytes(size), rig.buffer(np.zeros(size, BYTE))
    kernel = rig.kernel(COPY, out)

    def run() -> None:
        memory = make(rig, data)
        kernel.set_arg(1, memory)
        rig.launch(kernel, size // 4)
        rig.queue.finish()
        memory.release()

    return Trial(run, lambda: expect(rig.read(out), data))


def written_buffer(rig: Rig, data: Array) -> cl.Buffer:
    buffer = cl.Buffer(rig.context, cl.mem_flags.READ_WRITE, data.size)
    cl.enqueue_copy(rig.queue, buffer, data)
    return buffer


def host_buffer(rig: Rig, data: Array) -> cl.Buffer:
    return cl.Buffer(rig.context, cl.mem_flags.USE_HOST_PTR, hostbuf=data)


def written_svm(rig: Rig, data: Array) -> Any:
    memory: Any = cl.SVMAllocation(rig.context, data.size, 0, cl.svm_mem_flags.READ_WRITE)
    cl.enqueue_copy(rig.queue, memory, data)
    return memory


def unused_buffer(rig: Rig, size: int) -> Trial:
    make = partial(cl.Buffer, rig.context, cl.mem_flags.READ_WRITE, size)
    return Trial(make, lambda: expect(make().size, size))


def sub_buffers(rig: Rig, size: int) -> Trial:
    """Copies one half of a buffer to the other, through new sub-buffers."""
    half, data = size // 2, rig.random_bytes(size)
    whole, kernel = rig.buffer(data), rig.kernel(COPY)

    def run() -> None:
        halves = [whole.get_sub_region(start, half) for start in (half, 0)]
        for index, each in enumerate(halves):
            kernel.set_arg(index, each)
        rig.launch(kernel, half // 4)

    return Trial(run, lambda: expect(rig.read(whole).reshape(2, half), data[:half]))


def svm(operation: str, rig: Rig, size: int) -> Trial:
    pattern = rig.random_bytes(16)
    source, target = (written_svm(rig, data) for data in (np.resize(pattern, size), np.zeros(size, BYTE)))
    kernel = rig.kernel(COPY, target, source)
    runs: dict[str, Callable[[], object]] = {
        "copy": partial(cl.enqueue_copy, rig.queue, target, source),
        "fill": partial(cl.enqueue_svm_memfill, rig.queue, target, pattern),
        "kernel": partial(rig.launch, kernel, size // 4),
    }

    def check() -> None:
        with target.map_ro(rig.queue) as mapped:
            expect(np.frombuffer(mapped, BYTE).reshape(-1, pattern.size), pattern)

    return Trial(runs[operation], check)


DIRECTIONS = ["read", "write", "copy"]
FAMILIES = {
    "buffer": [
        *(Case(direction, partial(transfer, direction), SIZES) for direction in DIRECTIONS),
        *(Case(f"fill_{size}", partial(fill, size), SIZES) for size in (1, 4, 16, 128)),
        Case("map", partial(map_and_write, False), SIZES),
        Case("map_host_memory", partial(map_and_write, True), SIZES),
    ],
    "rectangle": [
        Case(f"{direction}_{width}", partial(transfer, direction, width=width), SIZES)
        for direction in DIRECTIONS
        for width in (4, 64, 1024)
    ],
    "create": [
        Case("unused", unused_buffer, SIZES),
        Case("copied", partial(short_lived, Rig.buffer), SIZES),
        Case("written", partial(short_lived, written_buffer), SIZES),
        Case("host_memory", partial(short_lived, host_buffer), SIZES),
        Case("svm", partial(short_lived, written_svm), SIZES),
        Case("sub_buffers", sub_buffers, SIZES),
    ],
    "svm": [Case(operation, partial(svm, operation), SIZES) for operation in ("copy", "fill", "kernel")],
}
