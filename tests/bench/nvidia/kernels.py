"""Checks and times sets of kernels on Cruller (the first driver) and on NVIDIA's, at sizes that fill a GPU.

Making and checking gigabytes takes far longer than running them. So several processes do that at once, and each has the
GPU to itself only while it times.
"""

import fcntl
import os
import pickle
import re
import secrets
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle BLAS threads spin, and would disturb the drivers

import numpy as np
import pyopencl as cl
import scores
import spec
from drivers import BENCH, Driver, Failure, parser_with_drivers
from worker import Bench, allocate

SETS = ["gpu", "everyday", "cliffs", "numerical", "assorted", "untuned"]
ROUNDS = 3
MIN_LAUNCHES = 4
MIN_SECONDS = 0.04
SWEEP_BYTES = 256 << 20  # more than any L2 cache


class Resident(Bench):
    """Restores its buffers from copies on the GPU, and leaves none of them in its cache."""

    def __init__(self, device: cl.Device, folder: Path, launches: list[spec.Launch]) -> None:
        super().__init__(device, folder, launches)
        self.originals = {buffer: allocate(self.context, buffer) for buffer in self.memory if buffer.writable}
        self.sweeper = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, SWEEP_BYTES)
        self.run()

    def restore(self) -> None:
        for buffer, original in self.originals.items():
            cl.enqueue_copy(self.queue, self.memory[buffer], original)
        cl.enqueue_copy(
            self.queue, self.sweeper, self.sweeper, dst_offset=SWEEP_BYTES // 2, byte_count=SWEEP_BYTES // 2
        )
        self.queue.finish()

    def time(self) -> float:
        times: list[float] = []
        deadline = time.perf_counter() + MIN_SECONDS
        while len(times) < MIN_LAUNCHES or time.perf_counter() < deadline:
            times.append(self.run())
        return median(times[len(times) // 4 :])


def devices() -> list[cl.Device]:
    """Cruller's GPU, and then the peer's."""
    platforms = sorted(cl.get_platforms(), key=lambda platform: platform.name != "Cruller")
    return [platform.get_devices()[0] for platform in platforms]


@dataclass
class Session:
    folder: Path
    seed: int
    small: bool

    @contextmanager
    def gpu(self, sharing: int) -> Iterator[None]:
        with open(self.folder / "lock", "w") as lock:
            fcntl.flock(lock, sharing)
            yield

    def time(self, benches: list[Resident]) -> list[float]:
        rounds = [[bench.time() for bench in benches] for _ in range(ROUNDS)]
        return [median(times) for times in zip(*rounds, strict=True)]

    def measure(self, name: str) -> list[float] | str:
        """Each driver's seconds for the case SET/CASE, or what went wrong."""
        folder = BENCH / "cases" / Path(name).parent
        case = spec.load_cases(folder, large=True)[Path(name).name]
        rng = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
        # Unpickling makes the arrays that a case has only described.
        launches = pickle.loads(pickle.dumps(case(rng, self.small)))
        try:
            with self.gpu(fcntl.LOCK_SH):
                benches = [Resident(device, folder, launches) for device in devices()]
            with self.gpu(fcntl.LOCK_EX):
                times = self.time(benches)
            with self.gpu(fcntl.LOCK_SH):
                while benches:
                    driver = benches[-1].queue.device.platform.name
                    try:
                        benches.pop().check()
                    except Failure as failure:
                        return f"on {driver}: {failure}"
        except cl.Error as error:
            return " ".join(str(error).split())
        return times


def show_only(drivers: list[Driver], home: Path) -> None:
    """Leaves these drivers in sight, in processes that have yet to call OpenCL."""
    for number, library in enumerate(library for driver in drivers for library in driver.libraries()):
        (home / f"{number}.icd").write_text(f"{library}\n")
    environment = Driver("both", home).environment(home)
    os.environ.clear()
    os.environ.update({"CRULLER_DEVICES": "nvidia"} | environment)


def titles() -> list[str]:
    return [f"{device.name} ({device.platform.name} {device.driver_version})" for device in devices()]


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose SET/CASE matches")
    parser.add_argument("--small", action="store_true", help="tiny problem sizes")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="repeat the inputs of a run")
    parser.add_argument("--jobs", type=int, default=4, help="processes, of up to 20 GB on the host and on the GPU")
    options = parser.parse_args()
    every = [f"{each}/{case}" for each in SETS for case in spec.load_cases(BENCH / "cases" / each)]
    names = list(filter(re.compile(options.only).search, every))
    ratios: dict[str, scores.Ratios] = {}
    failed = []
    with tempfile.TemporaryDirectory() as temporary, ProcessPoolExecutor(options.jobs) as pool:
        show_only(options.drivers, Path(temporary))
        print(*pool.submit(titles).result(), f"seed {options.seed}, times in ms", sep="\n")
        session = Session(Path(temporary), options.seed, options.small)
        for name, times in zip(names, pool.map(session.measure, names), strict=True):
            if isinstance(times, str):
                print(f"{name:28} fails {times}", flush=True)
                failed.append(name)
                continue
            ratio = ratios.setdefault(str(Path(name).parent), {})[name] = times[1] / times[0]
            print(f"{name:28}", *(f"{seconds * 1e3:9.3f}" for seconds in times), f"{ratio:6.2f}", flush=True)
    for title, each in ratios.items():
        print(scores.summary(title, each))
    return scores.verdict(failed)


if __name__ == "__main__":
    sys.exit(main())
