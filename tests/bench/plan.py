"""Writes launches as the plan file that latency.c replays, and checks what it leaves behind."""

import shutil
from pathlib import Path

import numpy as np
import spec


def write(launches: list[spec.Launch], sources: Path, folder: Path) -> None:
    buffers, kernels = spec.buffers(launches), spec.kernels(launches)
    lines = []
    for number, buffer in enumerate(buffers):
        buffer.data.tofile(folder / f"{number}.in")
        height, width = buffer.data.shape[:2] if isinstance(buffer, spec.Image) else (0, 0)
        lines.append(f"create {number} {width} {height}")
    for number, name in enumerate(kernels):
        shutil.copy(sources / f"{name}.cl", folder)
        lines.append(f"build {number} {name}")
    for launch in launches:
        number = kernels.index(launch.kernel)
        for index, arg in enumerate(launch.args):
            if isinstance(arg, spec.Buffer):
                lines.append(f"memory {number} {index} {buffers.index(arg)}")
            elif isinstance(arg, spec.Local):
                lines.append(f"local {number} {index} {arg.nbytes}")
            else:
                raw = spec.scalar(arg).tobytes()
                lines.append(f"value {number} {index} {len(raw)} {' '.join(map(str, raw))}")
        dims = len(launch.global_size)
        sizes = launch.global_size + (launch.local_size or (0,) * dims)
        lines.append(f"launch {number} {dims} {' '.join(map(str, sizes))}")
    lines += [f"read {n}" for n, buffer in enumerate(buffers) if buffer.expect is not None]
    (folder / "plan").write_text("\n".join(lines) + "\n")


def check(launches: list[spec.Launch], folder: Path) -> None:
    for number, buffer in enumerate(spec.buffers(launches)):
        if buffer.expect is not None:
            buffer.check(np.fromfile(folder / f"{number}.out", buffer.expect.dtype))
