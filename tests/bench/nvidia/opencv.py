"""Times OpenCV's calls on a 4K picture, by the wall clock, on Cruller (the first driver) and on NVIDIA's."""

import pickle
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
import scores
from applications import cases, inputs
from applications.measure import agree
from drivers import Driver, parser_with_drivers

MIN_CALLS = 8
MIN_SECONDS = 0.15
VARIABLES = {"CRULLER_DEVICES": "nvidia", "OPENCV_OPENCL_DEVICE": ":GPU:", "OPENCV_OPENCL_CACHE_DIR": "kernels"}
Results = dict[str, tuple[float, Any]]  # seconds and output


def work() -> None:
    """In a process that sees one driver."""
    names = inputs.opencv_names(np.tile((inputs.scene(1280, 720) * 255).astype(np.uint8), (3, 3, 1)), on_device=True)
    results: Results = {}
    for name, expression in cases.OPENCV.items():
        times: list[float] = []
        while len(times) < MIN_CALLS or sum(times[1:]) < MIN_SECONDS:
            start = time.perf_counter()
            output = eval(expression, names)
            cv2.ocl.finish()
            times.append(time.perf_counter() - start)
        results[name] = median(times), output.get()
    if not any(Path("kernels").rglob("*.bin")):
        sys.exit("OpenCV built no kernel")
    Path("results").write_bytes(pickle.dumps(results))


def measure(driver: Driver) -> Results:
    with tempfile.TemporaryDirectory() as home:
        driver.run([sys.executable, "-c", "from nvidia.opencv import work; work()"], Path(home), variables=VARIABLES)
        results: Results = pickle.loads(Path(home, "results").read_bytes())
    return results


def main() -> int:
    own, peer = map(measure, parser_with_drivers(__doc__).parse_args().drivers)
    ratios = {name: peer[name][0] / seconds for name, (seconds, _) in own.items()}
    for name, ratio in ratios.items():
        print(f"{name:28} {own[name][0] * 1e3:9.3f} {peer[name][0] * 1e3:9.3f} {ratio:6.2f}")
    print(scores.summary("opencv", ratios))
    return scores.verdict([name for name, (_, output) in own.items() if not agree(output, peer[name][1])])


if __name__ == "__main__":
    sys.exit(main())
