"""Runs correct programs under CRULLER_CHECK, where nothing may be reported, and times them beside Oclgrind."""

import pickle
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import spec
from drivers import BENCH, Command, Driver, Failure, parser_with_drivers, reported

OCLGRIND = Driver("oclgrind", Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so"))
LOG = "reports"
CHECKS = {"CRULLER_CHECK": "1", "CRULLER_CHECK_LOG": LOG, "CRULLER_THREADS": "1"}
OCLGRIND_CHECKS = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_LOG": LOG, "OCLGRIND_NUM_THREADS": "1"}
OCLGRIND_CHECKS["OCLGRIND_MAX_ERRORS"] = "1000000"
# Oclgrind would take hours over the first picture.
PICTURE, OCLGRINDS_PICTURE = (320, 180), (8, 8)
LEAST_SECONDS = 0.1
LEAST_SPEEDUP = 30


def time_case(folder: str) -> None:
    """In a process of its own: the processor time of the launches in the file `case`, once they have been built."""
    import worker

    bench = worker.Bench(worker.find_device("cpu"), Path(folder), pickle.loads(Path("case").read_bytes()))
    bench.run()
    bench.check()
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        bench.restore()
        start = time.process_time()
        bench.launch()
        times.append(time.process_time() - start)
    print("\n@seconds", min(times))


def run(driver: Driver, command: Command, home: Path, variables: Mapping[str, str]) -> tuple[str, str]:
    """What the command printed, and the driver's reports."""
    (home / LOG).write_text("")
    text = driver.run(command, home, variables=variables)
    if "runs unchecked" in text:
        raise Failure(text)
    return text, (home / LOG).read_text()


def headings(reports: str) -> list[str]:
    return [line for line in reports.splitlines() if line and not line[0].isspace()]


def confirm(reports: str, peer_reports: str) -> bool:
    """Prints each report's heading, and returns whether Oclgrind names a line of each. Of a race, that may be either:
    Oclgrind remembers only one of a work-item's writes to a byte."""
    peer_lines, are_confirmed = set(re.findall(r"At line (\d+)", peer_reports)), True
    for report in re.findall(r"^\S.*(?:\n .*)*", reports, re.MULTILINE):
        is_confirmed = not peer_lines.isdisjoint(re.findall(r"\.cl:(\d+):", report))
        print(f"    {headings(report)[0]}: Oclgrind {'agrees' if is_confirmed else 'DISAGREES'}", flush=True)
        are_confirmed &= is_confirmed
    return are_confirmed


def kernels(subject: Driver, only: str, home: Path) -> list[str]:
    """Returns what has failed. A report is a failure unless Oclgrind has one too."""
    failures, ratios = [], []
    print(f"{'ms':24}{subject.name:>10}{OCLGRIND.name:>10}{'ratio':>8}")
    for folder in (BENCH / "cases" / name for name in ("kernels", "everyday", "cliffs")):
        for name, case in spec.load_cases(folder).items():
            if not re.search(only, name):
                continue
            (home / "case").write_bytes(pickle.dumps(case(np.random.default_rng(0), True)))
            command = [sys.executable, "-c", f"import checks; checks.time_case({str(folder)!r})"]
            own_text, own_reports = run(subject, command, home, CHECKS)
            peer_text, peer_reports = run(OCLGRIND, command, home, OCLGRIND_CHECKS)
            own, peer = (float(reported(text)["seconds"]) for text in (own_text, peer_text))
            ratios.append(peer / own)
            print(f"{name:24}{own * 1e3:10.3f}{peer * 1e3:10.1f}{peer / own:8.0f}", flush=True)
            if not confirm(own_reports, peer_reports):
                failures.append(name)
    speedup = geometric_mean(ratios)
    print(f"{speedup:.0f} times as fast as Oclgrind, in the geometric mean of {len(ratios)} cases")
    return failures + (
        [f"the speed, which must be {LEAST_SPEEDUP} times Oclgrind's"] if speedup < LEAST_SPEEDUP else []
    )


def draw_scene(home: Path, size: tuple[int, int]) -> None:
    import cv2
    from applications import inputs

    picture = (inputs.scene(*PICTURE) * 255).astype(np.uint8)
    cv2.imwrite(str(home / "scene.png"), cv2.resize(picture, size))


def application_commands() -> Iterator[tuple[str, list[str]]]:
    from applications import cases

    for name, (pixels, graph, _) in cases.FFMPEG.items():
        start = "ffmpeg -v error -nostdin -init_hw_device opencl=cl -filter_hw_device cl -i scene.png -filter_complex"
        whole = f"format={pixels},hwupload,{graph},hwdownload,format={pixels}"
        yield f"ffmpeg/{name}", [*start.split(), whole, "-f", "null", "-"]
    for name, expression in cases.OPENCV.items():
        worker = [sys.executable, "-m", "applications.opencv_worker"]
        yield f"opencv/{name}", [*worker, "opencl", "scene.png", expression, "0"]


def applications(subject: Driver, only: str, home: Path) -> list[str]:
    failures = []
    for name, command in application_commands():
        if re.search(only, name):
            draw_scene(home, PICTURE)
            _, reports = run(subject, command, home, CHECKS)
            print(f"{name}: {len(headings(reports))} reports", flush=True)
            if reports:
                draw_scene(home, OCLGRINDS_PICTURE)
                _, peer_reports = run(OCLGRIND, command, home, OCLGRIND_CHECKS)
                failures += [] if confirm(reports, peer_reports) else [name]
    return failures


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("part", choices=["kernels", "applications"], help="the second needs a Python that has OpenCV")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
    options = parser.parse_args()
    part = kernels if options.part == "kernels" else applications
    with tempfile.TemporaryDirectory() as home:
        failures = part(options.drivers[0], options.only, Path(home))
    print("failed:", ", ".join(failures) or "nothing")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
