"""Times compute-bound kernels on 1, 2, 4 and more threads, for each driver that is named as NAME=LIBRARY."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).resolve().parent.parent / "yardstick/kernels"
THREAD_VARIABLES = ["CRULLER_THREADS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"]
NAMES = ["nbody", "mandelbrot", "hash"]
RUNS = 3


def measure() -> None:
    """Prints the milliseconds of each kernel on the first device. The sizes keep 16 cores busy."""
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    data = np.random.default_rng(0).random(1 << 22, np.float32)
    source, out = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for _ in range(2))
    whole, real = np.int32, np.float32
    launches: list[tuple[tuple[int, ...], tuple[int, ...], list[cl.Buffer | np.generic]]] = [
        ((16384,), (64,), [out, source, whole(16384), real(0.01)]),
        ((2048, 1536), (16, 16), [out, real(-2.1), real(-1.1), real(3 / 2048), whole(2048), whole(256)]),
        ((1 << 21,), (256,), [out, source, whole(1), whole(256)]),
    ]
    for name, (size, group, arguments) in zip(NAMES, launches, strict=True):
        kernel = cl.Kernel(cl.Program(context, (KERNELS / f"{name}.cl").read_text()).build(), name)
        seconds = []
        for _ in range(1 + RUNS):
            start = time.perf_counter()
            kernel(queue, size, group, *arguments).wait()
            seconds.append(time.perf_counter() - start)
        print(statistics.median(seconds[1:]) * 1e3)


def main(drivers: list[str]) -> None:
    print(f"{'ms (share of linear)':20}", *(f"{name:>16}" for name in NAMES))
    for name, library in (driver.split("=") for driver in drivers):
        alone: list[float] = []
        for threads in (1 << power for power in range(len(os.sched_getaffinity(0)).bit_length())):
            variables = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"OCL_ICD_VENDORS": library}
            times = [float(line) for line in subprocess.check_output([sys.executable, __file__], env=variables).split()]
            alone = alone or times
            cells = (f"{ms:9.1f} ({one / ms / threads:4.0%})" for one, ms in zip(alone, times, strict=True))
            print(f"{name:12}{threads:8}", *cells, flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(sys.argv[1:])
    else:
        measure()
