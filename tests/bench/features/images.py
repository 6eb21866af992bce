"""Commands on two-dimensional images. A size is the length of a side."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from features.buffers import BYTE, READ_WRITE
from features.rig import Case, Rig, Trial, expect
from spec import Array

SIDES = (32, 1000)
ORIGIN = (0, 0)
COLOUR = np.array([0.2, 0.4, 0.6, 1], np.float32)
WHOLE_COLOUR = np.array([1, 200, 3000, 40000], np.uint32)


@dataclass
class Format:
    order: str
    channel_type: str
    colour: Array  # as a fill takes it
    pixel: Array  # as that is stored

    def contents(self, rig: Rig, side: int) -> Array:
        return rig.random_bytes(side, side, self.pixel.nbytes)

    def image(self, rig: Rig, contents: Array) -> Any:
        form = cl.ImageFormat(getattr(cl.channel_order, self.order), getattr(cl.channel_type, self.channel_type))
        return cl.create_image(rig.context, cl.mem_flags.COPY_HOST_PTR, form, contents.shape[:2], hostbuf=contents)


FORMATS = {
    "r8": Format("R", "UNORM_INT8", COLOUR, np.array([51], np.uint8)),
    "bgra8": Format("BGRA", "UNORM_INT8", COLOUR, np.array([153, 102, 51, 255], np.uint8)),
    "rgba16ui": Format("RGBA", "UNSIGNED_INT16", WHOLE_COLOUR, WHOLE_COLOUR.astype(np.uint16)),
    "rgba32f": Format("RGBA", "FLOAT", COLOUR, COLOUR),
}


def read(rig: Rig, memory: Any, like: Array) -> Array:
    if isinstance(memory, np.ndarray):
        return memory
    if isinstance(memory, cl.Buffer):
        return rig.read(memory).reshape(like.shape)
    contents = np.empty_like(like)
    cl.enqueue_copy(rig.queue, contents, memory, origin=ORIGIN, region=like.shape[:2])
    return contents


def transfer(ends: tuple[str, str], form: Format, rig: Rig, side: int) -> Trial:
    data = form.contents(rig, side)
    makers: dict[str, Any] = {"host": np.copy, "buffer": rig.buffer, "image": partial(form.image, rig)}
    source, target = (makers[end](contents) for end, contents in zip(ends, (data, np.zeros_like(data)), strict=True))
    box: dict[str, Any] = {"src_origin": ORIGIN, "dest_origin": ORIGIN} if ends[0] == ends[1] else {"origin": ORIGIN}
    box |= {"offset": 0} if "buffer" in ends else {}
    run = partial(cl.enqueue_copy, rig.queue, target, source, region=(side, side), **box)
    return Trial(run, lambda: expect(read(rig, target, data), data))


def fill(form: Format, rig: Rig, side: int) -> Trial:
    """All but the border."""
    want = form.contents(rig, side)
    image = form.image(rig, want)
    want[1:-1, 1:-1] = form.pixel.view(BYTE)
    run = partial(cl.enqueue_fill_image, rig.queue, image, form.colour, (1, 1), (side - 2, side - 2))
    return Trial(run, lambda: expect(read(rig, image, want), want))


def map_and_write(form: Format, rig: Rig, side: int) -> Trial:
    want = form.contents(rig, side)
    image = form.image(rig, want)
    want[0, 0, 0] ^= 1

    def run() -> None:
        mapped: Any = cl.enqueue_map_image(rig.queue, image, READ_WRITE, ORIGIN, (side, side), (1,), BYTE)[0]
        mapped[0] = want[0, 0, 0]
        mapped.base.release(rig.queue)

    return Trial(run, lambda: expect(read(rig, image, want), want))


def create(form: Format, rig: Rig, side: int) -> Trial:
    data = form.contents(rig, side)
    make = partial(form.image, rig, data)
    return Trial(make, lambda: expect(read(rig, make(), data), data))


OPERATIONS: dict[str, Any] = {
    "read": partial(transfer, ("image", "host")),
    "write": partial(transfer, ("host", "image")),
    "copy": partial(transfer, ("image", "image")),
    "to_buffer": partial(transfer, ("image", "buffer")),
    "from_buffer": partial(transfer, ("buffer", "image")),
    "fill": fill,
    "map": map_and_write,
    "create": create,
}
FAMILIES = {
    f"image_{name}": [Case(operation, partial(prepare, form), SIDES) for operation, prepare in OPERATIONS.items()]
    for name, form in FORMATS.items()
}
