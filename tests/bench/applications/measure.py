"""Times unmodified applications on a driver (the first) and its peers. It needs a Python that has OpenCV."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import scores
from applications import cases, inputs
from drivers import Driver, Failure, parser_with_drivers, reported
from numpy.typing import NDArray

NATIVE = Driver("native", None)  # the application's own CPU code
LEAST_SECONDS = 0.5  # of frames; less would be lost in the noise of starting
SHORT, LONG, LONGER = 2, 22, 122  # frames
TOLERANCE = 0.005  # of the mean difference from the nearest peer, as a share of the greatest value


@dataclass
class Result:
    first: float
    steady: float
    output: NDArray[Any]


def ffmpeg(case: tuple[str, str, str], driver: Driver, home: Path) -> Result:
    pixels, opencl, native = case
    clip = home.parent / f"{pixels}.nut"
    if not clip.exists():
        encode = f"ffmpeg -v error -i {home.parent}/scene.png -pix_fmt {pixels} -c:v rawvideo {clip}"
        subprocess.check_call(encode.split())
    device = "-init_hw_device opencl=cl -filter_hw_device cl" if driver.location else ""
    graph = f"hwupload,{opencl},hwdownload,format={pixels}" if driver.location else native

    def run(frames: int, output: str) -> float:
        command = f"ffmpeg -v error -y -nostdin {device} -stream_loop -1 -i {clip} -vsync 0 -frames:v {frames}"
        return driver.run_on_one_core([*command.split(), "-filter_complex", graph, *output.split()], home)[0]

    first = run(SHORT, "-f rawvideo result")
    run(LONG, "-f null -")  # a driver may build better code for kernels that prove hot
    again = run(SHORT, "-f null -")
    for frames in (LONG, LONGER):
        extra = run(frames, "-f null -") - again
        if extra > LEAST_SECONDS:
            break
    return Result(first, max(extra, 0.01) / (frames - SHORT), np.fromfile(home / "result", np.uint8))


def opencv(expression: str, driver: Driver, home: Path) -> Result:
    mode = "opencl" if driver.location else "native"
    worker = [sys.executable, "-m", "applications.opencv_worker"]
    command = [*worker, mode, str(home.parent / "scene.png"), expression]
    (first, _), (_, text) = (driver.run_on_one_core([*command, seconds], home) for seconds in ("0", "1"))
    return Result(first, float(reported(text)["steady"]), np.load(home / "result.npy"))


def allow_cpu_device(settings: Path) -> None:
    """darktable turns off a CPU device that it has met, until the device's eighth setting is cleared."""
    text = re.sub(r"(?m)^(cldevice_v4_\w+=(\d+ ){7})1", r"\g<1>0", settings.read_text())
    # With a checksum, it would time the device and turn off one that is much slower than its own code.
    text = re.sub(r"(?m)^opencl_checksum=.*", "opencl_checksum=OFF", text)
    settings.write_text(re.sub(r"(?m)^opencl=.*", "opencl=true", text))


def darktable(modules: list[tuple[str, int, bytes]], driver: Driver, home: Path) -> Result:
    inputs.write_raw(home / "scene.dng", 1500, 1000)
    (home / "edit.xmp").write_text(inputs.sidecar(modules))

    def export(edit: str) -> tuple[float, str]:
        (home / "result.pfm").unlink(missing_ok=True)
        command = f"darktable-cli scene.dng {edit} result.pfm --core --configdir conf --library :memory:"
        return driver.run_on_one_core([*command.split(), "-d", "opencl", "-d", "perf"], home)

    # It builds its kernels on meeting a device.
    meeting, _ = export("")
    allow_cpu_device(home / "conf/darktablerc")
    first, _ = export("edit.xmp")
    _, log = [export("edit.xmp") for _ in range(2)][-1]
    if driver.location and ("on GPU" not in log or "falling back" in log):
        raise Failure("darktable did not stay on the device")
    steady = float(re.findall(r"pipeline processing took \S+ secs \((\S+) CPU", log)[-1])
    return Result(meeting + first, steady, cv2.imread(str(home / "result.pfm"), cv2.IMREAD_UNCHANGED))


def agree(own: NDArray[Any], peer: NDArray[Any]) -> bool:
    if own.shape != peer.shape:
        return False
    return bool(np.abs(own.astype(float) - peer).mean() <= TOLERANCE * np.abs(peer.astype(float)).max())


Case = Callable[[Driver, Path], Result]
CASES: dict[str, Case] = {
    **{f"ffmpeg/{name}": partial(ffmpeg, case) for name, case in cases.FFMPEG.items()},
    **{f"opencv/{name}": partial(opencv, case) for name, case in cases.OPENCV.items()},
    **{f"darktable/{name}": partial(darktable, case) for name, case in cases.DARKTABLE.items()},
}


def attempt(name: str, driver: Driver, folder: Path) -> Result | None:
    try:
        return CASES[name](driver, Path(tempfile.mkdtemp(dir=folder)))
    except Failure as failure:
        print(f"{name} fails on {driver.name}: {failure}", file=sys.stderr)
        return None


def compare(own: Result, peers: list[Result], native: Result | None) -> dict[str, float | None]:
    return {
        "first run": scores.over_best_peer(own.first, (peer.first for peer in peers)),
        "steady": scores.over_best_peer(own.steady, (peer.steady for peer in peers)),
        "steady, over native code": native.steady / own.steady if native else None,
    }


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
    options = parser.parse_args()
    drivers = [*options.drivers, NATIVE]
    print(f"{'first run, s | steady, ms':26}", *(f"{driver.name:>17}" for driver in drivers), " first steady native")
    ratios: dict[str, scores.Ratios] = {}
    failed = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        cv2.imwrite(str(folder / "scene.png"), (inputs.scene(1280, 720) * 255).astype(np.uint8))
        for name in filter(re.compile(options.only).search, CASES):
            own, *others, native = results = [attempt(name, driver, folder) for driver in drivers]
            peers = [result for result in others if result]
            cells = [f"{each.first:7.2f} |{each.steady * 1e3:8.1f}" if each else f"{'fails':>17}" for each in results]
            if not own or (peers and not any(agree(own.output, peer.output) for peer in peers)):
                failed.append(name)
            else:
                for figure, ratio in compare(own, peers, native).items():
                    cells.append(f"{ratio:6.2f}" if ratio else f"{'-':>6}")
                    if ratio:
                        ratios.setdefault(figure, {})[name] = ratio
            print(f"{name:26}", *cells, flush=True)
    for figure, each in ratios.items():
        print(scores.summary(figure, each))
    return scores.verdict(failed)


if __name__ == "__main__":
    sys.exit(main())
