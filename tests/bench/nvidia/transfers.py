"""Times transfers, a copy and saxpy on the first device that the ICD loader offers."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from spec import KERNELS

SIZES = [4 << 10, 1 << 20, 16 << 20, 256 << 20]
COPY_SIZE = 5 << 28
SECONDS = 0.15
READ_AND_WRITE: Any = cl.map_flags.READ | cl.map_flags.WRITE

device = cl.get_platforms()[0].get_devices()[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)


def report(name: str, size: int, enqueue: Callable[[], object]) -> None:
    """The median of enqueue + finish, after a warm-up."""
    times: list[float] = []
    while len(times) < 8 or sum(times[2:]) < SECONDS:
        start = time.perf_counter()
        enqueue()
        queue.finish()
        times.append(time.perf_counter() - start)
    seconds = statistics.median(times[2:])
    print(f"{name:28} {seconds * 1e6:10.1f} us {size / seconds / 1e9:8.1f} GB/s")


def transfers(size: int) -> None:
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, size)
    staging = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, size)
    mapped: Any = cl.enqueue_map_buffer(queue, staging, READ_AND_WRITE, 0, (size,), np.dtype(np.uint8))
    contents = np.resize(np.arange(251, dtype=np.uint8), size)
    for kind, host in ("pageable", np.empty_like(contents)), ("pinned", mapped[0]):
        host[:] = contents
        report(f"write {kind} {size >> 10} KiB", size, partial(cl.enqueue_copy, queue, buffer, host))
        host[:] = 0
        report(f"read {kind} {size >> 10} KiB", size, partial(cl.enqueue_copy, queue, host, buffer))
        if not np.array_equal(host, contents):
            raise SystemExit("the bytes that came back are not those that went")


def bandwidth() -> None:
    """Counts the bytes read and the bytes written."""
    x, y = (cl.Buffer(context, cl.mem_flags.READ_WRITE, COPY_SIZE) for _ in range(2))
    cl.enqueue_fill_buffer(queue, x, np.ones(1, np.float32), 0, COPY_SIZE)
    report("copy", 2 * COPY_SIZE, partial(cl.enqueue_copy, queue, y, x))
    saxpy = cl.Kernel(cl.Program(context, (KERNELS / "saxpy.cl").read_text()).build(), "saxpy")
    saxpy.set_args(y, x, np.float32(2), np.int32(COPY_SIZE // 4))
    report("saxpy", 3 * COPY_SIZE, partial(cl.enqueue_nd_range_kernel, queue, saxpy, (COPY_SIZE // 4,), (256,)))


print(f"{device.name} ({device.platform.name} {device.driver_version})")
for each in SIZES:
    transfers(each)
bandwidth()
