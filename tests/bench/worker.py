"""Builds, checks and times one case on one driver. Started by yardstick.py."""

import pickle
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
import spec
from drivers import Failure

MIN_LAUNCHES = 4
MIN_SECONDS = 0.25


def find_device(kind: str) -> cl.Device:
    wanted = cl.device_type.GPU if kind == "gpu" else cl.device_type.CPU
    for platform in cl.get_platforms():
        for device in platform.get_devices():
            if device.type & wanted:
                return device
    raise Failure(f"no {kind} device")


def allocate(context: cl.Context, buffer: spec.Buffer) -> Any:
    access = cl.mem_flags.READ_WRITE if buffer.writable else cl.mem_flags.READ_ONLY
    flags = access | cl.mem_flags.COPY_HOST_PTR
    data = np.ascontiguousarray(buffer.data)
    if isinstance(buffer, spec.Image):
        rgba8 = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
        return cl.create_image(context, flags, rgba8, data.shape[1::-1], hostbuf=data)
    return cl.Buffer(context, flags, hostbuf=data)


class Bench:
    def __init__(self, device: cl.Device, folder: Path, launches: list[spec.Launch]) -> None:
        self.context = context = cl.Context([device])
        self.queue = cl.CommandQueue(context)
        self.memory = {buffer: allocate(context, buffer) for buffer in spec.buffers(launches)}
        programs = {
            name: cl.Program(context, (folder / f"{name}.cl").read_text()).build() for name in spec.kernels(launches)
        }
        self.steps = [(cl.Kernel(programs[each.kernel], each.kernel), each) for each in launches]
        for kernel, launch in self.steps:
            for index, arg in enumerate(launch.args):
                kernel.set_arg(index, self.convert(arg))

    def convert(self, arg: spec.Arg) -> Any:
        if isinstance(arg, spec.Buffer):
            return self.memory[arg]
        if isinstance(arg, spec.Local):
            return cl.LocalMemory(arg.nbytes)
        return spec.scalar(arg)

    def launch(self) -> None:
        for kernel, launch in self.steps:
            cl.enqueue_nd_range_kernel(self.queue, kernel, launch.global_size, launch.local_size)
        self.queue.finish()

    def restore(self) -> None:
        """Restores (or poisons) whatever the case writes."""
        for buffer, memory in self.memory.items():
            if buffer.writable:
                cl.enqueue_copy(self.queue, memory, np.ascontiguousarray(buffer.data))
        self.queue.finish()

    def run(self) -> float:
        """Times enqueue + finish, from the case's first state."""
        self.restore()
        start = time.perf_counter()
        self.launch()
        return time.perf_counter() - start

    def check(self) -> None:
        for buffer, memory in self.memory.items():
            if buffer.expect is not None:
                got = buffer.data.copy()
                cl.enqueue_copy(self.queue, got, memory)
                buffer.check(got)


def main(kind: str, folder: str, case_file: str, mode: str) -> None:
    """The mode says how far to go: build, check or time."""
    device = find_device(kind)
    print(f"\n@device {device.name} ({device.platform.name} {device.driver_version})", flush=True)
    bench = Bench(device, Path(folder), pickle.loads(Path(case_file).read_bytes()))
    if mode == "build":
        print("\n@seconds 0")
        return
    times = [bench.run()]
    bench.check()
    if mode == "time":
        deadline = time.perf_counter() + MIN_SECONDS
        while len(times) < MIN_LAUNCHES or time.perf_counter() < deadline:
            times.append(bench.run())
        bench.check()
        del times[: len(times) // 4]  # warm-up
    print(f"\n@seconds {statistics.median(times)}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (Failure, cl.Error) as error:
        sys.exit(f"\n@error {' '.join(str(error).split())}")
