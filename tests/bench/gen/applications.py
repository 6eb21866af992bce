"""Runs FFmpeg's filters and a darktable export on simulated GPUs and on the CPU device.

The pictures must agree. It needs a Python that has OpenCV.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from applications import inputs
from applications.measure import allow_cpu_device
from drivers import BENCH, Command, Failure
from gen.simulator import cruller
from numpy.typing import NDArray

CPU = "cpu"
SIZE = (200, 136)
TOLERANCE = 0.01  # of any sample, as a share of the greatest

Picture = NDArray[Any]


def run(build: Path, device: str, command: Command, home: Path) -> str:
    if device == CPU:
        return cruller(build).run(command, home)
    variables = {"CRULLER_DEVICES": "gen", "LIBVA_DRIVERS_PATH": str(home), "LIBVA_DRIVER_NAME": "standin"}
    simulator: Command = [build / "gensim", "--errata", "--device", device, "--"]
    return cruller(build).run([*simulator, *command], home, variables=variables)


def tonemap(build: Path, device: str, home: Path) -> Picture:
    """The GPU's frames are mapped from VA-API and back, as Jellyfin does it.

    There is one frame, because from the second on the kernel's last work-group races with itself for the scene's peak.
    """
    driver = BENCH.parent / "gensim/va/driver.c"
    subprocess.check_call(["cc", "-shared", "-fPIC", "-o", home / "standin_drv_video.so", driver])
    cv2.imwrite(str(home / "scene.png"), (inputs.scene(*SIZE) * 65535).astype(np.uint16))
    source = "format=p010,setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc,hwupload"
    tone_map = "tonemap_opencl=tonemap=hable:t=bt709:m=bt709:p=bt709:format=nv12"
    if device == CPU:
        devices, graph = "-init_hw_device opencl=cl -filter_hw_device cl", f"{source},{tone_map}"
    else:
        devices = "-init_hw_device vaapi=va:/dev/dri/renderD128 -filter_hw_device va"
        graph = f"{source},hwmap=derive_device=opencl,{tone_map},hwmap=derive_device=vaapi:reverse=1,format=vaapi"
    command = f"ffmpeg -v error -nostdin {devices} -i scene.png -vf {graph},hwdownload,format=nv12"
    run(build, device, [*command.split(), "-f", "rawvideo", "result"], home)
    return np.fromfile(home / "result", np.uint8)


def unsharp(build: Path, device: str, home: Path) -> Picture:
    cv2.imwrite(str(home / "scene.png"), (inputs.scene(*SIZE) * 255).astype(np.uint8))
    graph = "format=yuv420p,hwupload,unsharp_opencl=lx=7:ly=7:la=1.5:ca=1,hwdownload,format=yuv420p"
    command = f"ffmpeg -v error -nostdin -init_hw_device opencl=cl -filter_hw_device cl -i scene.png -vf {graph}"
    run(build, device, [*command.split(), "-f", "rawvideo", "result"], home)
    return np.fromfile(home / "result", np.uint8)


def darktable(build: Path, device: str, home: Path) -> Picture:
    inputs.write_raw(home / "scene.dng", *SIZE)
    command = "darktable-cli scene.dng result.pfm --core --configdir conf --library :memory: -d opencl -d perf"
    settings = "--conf opencl=true --conf clplatform_other=true"
    if device == CPU:
        run(build, device, [*command.split(), *settings.split()], home)
        allow_cpu_device(home / "conf/darktablerc")
        (home / "result.pfm").unlink()
    log = run(build, device, [*command.split(), *settings.split()], home)
    if "on GPU" not in log or re.search("falling back|couldn't", log):
        raise Failure(f"darktable did not stay on the device:\n{log[-2000:]}")
    return np.asarray(cv2.imread(str(home / "result.pfm"), cv2.IMREAD_UNCHANGED))


APPLICATIONS: dict[str, Callable[[Path, str, Path], Picture]] = {
    each.__name__: each for each in [tonemap, unsharp, darktable]
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with gensim and the driver")
    parser.add_argument("--device", nargs="+", default=["ivb", "byt", "hsw", "skl", "tgl"])
    parser.add_argument("--only", nargs="+", choices=APPLICATIONS, default=list(APPLICATIONS))
    options = parser.parse_args()

    def picture(name: str, device: str) -> Picture:
        with tempfile.TemporaryDirectory() as home:
            return APPLICATIONS[name](options.build.resolve(), device, Path(home)).astype(float)

    agree = True
    for name in options.only:
        expected = picture(name, CPU)
        for device in options.device:
            difference = np.abs(picture(name, device) - expected).max() / expected.max()
            print(f"{name} on {device}: the greatest difference is {difference:.2%}", flush=True)
            agree &= bool(difference <= TOLERANCE)
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
