"""Times compute-bound kernels on 1, 2, 4 and more threads on each driver.

Cores share vector units and a power budget, so the machine itself may not scale. To show that, each count of threads is
also run as that many processes of one thread, which have nothing to wait for.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np
from drivers import THREAD_VARIABLES, Driver, parser_with_drivers
from spec import KERNELS

NAMES = ["nbody", "mandelbrot", "hash"]
LEAST_SECONDS = 0.5


def measure(environment: dict[str, str], threads: int, together: Barrier, results: "Queue[list[float]]") -> None:
    """Reports the milliseconds of each kernel on the first device. The sizes keep 16 cores busy."""
    os.environ.clear()
    os.environ.update(environment | dict.fromkeys(THREAD_VARIABLES, str(threads)))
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
    medians = []
    for name, (size, group, arguments) in zip(NAMES, launches, strict=True):
        kernel = cl.Kernel(cl.Program(context, (KERNELS / f"{name}.cl").read_text()).build(), name)
        kernel(queue, size, group, *arguments).wait()
        together.wait(timeout=120)
        seconds: list[float] = []
        while sum(seconds) < LEAST_SECONDS:
            start = time.perf_counter()
            kernel(queue, size, group, *arguments).wait()
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds) * 1e3)
    results.put(medians)


def milliseconds(driver: Driver, home: Path, threads: int, processes: int) -> list[float]:
    """For each kernel, the time in which the processes finish one launch between them."""
    results: Queue[list[float]] = multiprocessing.Queue()
    together = multiprocessing.Barrier(processes)
    arguments = (driver.environment(home), threads, together, results)
    children = [multiprocessing.Process(target=measure, args=arguments) for _ in range(processes)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    if any(child.exitcode for child in children):
        sys.exit(f"{driver.name} failed")
    return [1 / sum(1 / ms for ms in times) for times in zip(*(results.get() for _ in children), strict=True)]


def main(drivers: list[Driver], folder: Path) -> None:
    print("Each cell is milliseconds, the share of linear speed-up, and the share that separate processes reach.")
    print(f"{'driver':12}{'threads':>8}", *(f"{name:>20}" for name in NAMES))
    for driver in drivers:
        name, home = driver.name, folder / driver.name
        alone = milliseconds(driver, home, 1, 1)
        print(f"{name:12}{1:8}", *(f"{ms:10.1f}{'':10}" for ms in alone), flush=True)
        for threads in (1 << power for power in range(1, len(os.sched_getaffinity(0)).bit_length())):
            rows = zip(
                alone, milliseconds(driver, home, threads, 1), milliseconds(driver, home, 1, threads), strict=True
            )
            cells = (f"{ms:10.1f} {one / ms / threads:4.0%} {one / apart / threads:4.0%}" for one, ms, apart in rows)
            print(f"{name:12}{threads:8}", *cells, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(parser_with_drivers(__doc__).parse_args().drivers, Path(temporary))
