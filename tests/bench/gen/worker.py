"""Runs on the simulator, and reports the counts of each kernel in a folder of cases that the driver gets right."""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import pyopencl as cl
import spec
from drivers import Failure
from gen.simulator import STATISTICS, totals
from worker import Bench, find_device


def main() -> None:
    counts = {}
    device, folder = find_device("gpu"), Path(sys.argv[1])
    for name, case in spec.load_cases(folder).items():
        try:
            bench = Bench(device, folder, case(np.random.default_rng(zlib.crc32(name.encode())), True))
            # A driver may copy buffers with kernels of its own, which must not be counted.
            bench.queue.finish()
            start = STATISTICS.stat().st_size
            bench.launch()
            executed = totals(STATISTICS.read_bytes()[start:])
            bench.check()
        except (Failure, cl.Error):
            continue
        counts[name] = executed
    print("\n@counts", json.dumps(counts))


if __name__ == "__main__":
    main()
