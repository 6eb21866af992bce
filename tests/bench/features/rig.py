"""The vocabulary that the features' cases are written in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from drivers import Failure
from numpy.typing import DTypeLike
from spec import Array
from worker import find_device

GROUP = 64


class Rig:
    """A queue on the CPU device."""

    def __init__(self) -> None:
        self.device = find_device("cpu")
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)
        self.rng = np.random.default_rng(0)
        self.programs: dict[str, cl.Program] = {}
        self.kept: list[object] = []  # objects that kernels use, which OpenCL does not keep alive for them
        features = [feature.name for feature in self.device.opencl_c_features]
        self.features = {*self.device.extensions.split(), *features}

    def random_bytes(self, *shape: int) -> Array:
        return np.frombuffer(bytearray(self.rng.bytes(int(np.prod(shape)))), np.uint8).reshape(shape)

    def buffer(self, contents: Array) -> cl.Buffer:
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=contents)

    def read(self, buffer: cl.Buffer, dtype: DTypeLike = np.uint8) -> Array:
        contents = np.empty(buffer.size, np.uint8)
        cl.enqueue_copy(self.queue, contents, buffer)
        return contents.view(dtype)

    def kernel(self, source: str, *arguments: Any, name: str = "k") -> cl.Kernel:
        if source not in self.programs:
            self.programs[source] = cl.Program(self.context, source).build("-cl-std=CL3.0 -w")
        kernel = cl.Kernel(self.programs[source], name)
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)
        self.kept += arguments
        return kernel

    def launch(self, kernel: cl.Kernel, items: int) -> None:
        cl.enqueue_nd_range_kernel(self.queue, kernel, (items,), (GROUP,))


@dataclass
class Trial:
    run: Callable[[], object]  # what is timed, with a clFinish after it
    check: Callable[[], None]  # raises Failure unless the runs so far gave the right result


@dataclass
class Case:
    name: str
    prepare: Callable[[Rig, int], Trial]
    sizes: tuple[int, ...]  # in a unit that suits the case, the least first
    needs: str | None = None  # an extension or an OpenCL C feature


def expect(got: Any, want: Any, tolerance: float = 0) -> None:
    if not (np.allclose(got, want, tolerance, tolerance) if tolerance else np.all(got == want)):
        raise Failure("wrong result")
