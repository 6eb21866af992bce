"""Builds the file that is named, runs its kernel once, and reports a checksum of the result."""

import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from worker import find_device

WORDS, ITEMS = 1 << 18, 64
WIDTH, HEIGHT = 128, 16


def main(file: str) -> None:
    context = cl.Context([find_device("cpu")])
    queue, copy = cl.CommandQueue(context), cl.mem_flags.COPY_HOST_PTR
    out, data = np.zeros(WORDS, np.uint32), np.random.default_rng(0).integers(0, 2**32, WORDS, np.uint32)
    kernel = cl.Kernel(cl.Program(context, Path(file).read_text()).build("-w"), "k")
    arguments: list[Any] = [cl.Buffer(context, copy, hostbuf=out), cl.Buffer(context, copy, hostbuf=data)]
    arguments.append(np.int32(ITEMS))
    if kernel.num_args > len(arguments):
        pixels = (data[: WIDTH * HEIGHT * 4] % 256).astype(np.float32)
        rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        arguments.append(cl.create_image(context, copy, rgba, (WIDTH, HEIGHT), hostbuf=pixels))
        arguments.append(cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR))
    kernel(queue, (ITEMS,), (ITEMS,), *arguments)
    cl.enqueue_copy(queue, out, arguments[0])
    print("\n@checksum", zlib.crc32(out.data))


if __name__ == "__main__":
    main(sys.argv[1])
