"""The vocabulary cases are written in. A case turns (rng, small) into a list of launches."""

import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from drivers import BENCH, Failure
from numpy.typing import DTypeLike, NDArray

KERNELS = BENCH / "cases/kernels"

Array = NDArray[Any]
Rng = np.random.Generator


@dataclass(eq=False)
class Buffer:
    """Device memory. Pass the same object to several launches to share it."""

    data: Array  # contents before the first launch
    expect: Array | None = None  # contents after the last launch
    writable: bool = False
    poisoned: bool = False
    rtol: float = 0.0
    atol: float = 0.0
    outliers: float = 0.0  # share of elements that may differ, where rounding flips a branch

    def check(self, got: Array) -> None:
        assert self.expect is not None
        got, want = got.ravel(), self.expect.ravel()
        at = np.flatnonzero(got != want) if want.dtype.kind in "iu" else slice(None)
        got, want = got[at], want[at]
        untouched = self.poisoned and bool((got == self.data.ravel()[at]).any())
        if untouched or np.isnan(got).any():
            raise Failure("wrong result: NaN, or output never written")
        error = np.maximum(got, want) - np.minimum(got, want)
        if want.dtype.kind == "i":
            error = error.view(f"u{want.itemsize}")  # the difference may not fit a signed type
        bad = np.flatnonzero(error > self.atol + self.rtol * np.abs(want))
        if bad.size > self.outliers * self.expect.size:
            index = bad[0] if isinstance(at, slice) else at[bad[0]]
            raise Failure(
                f"wrong result: {bad.size} of {self.expect.size} elements differ, "
                f"first [{index}] = {got[bad[0]]}, expected {want[bad[0]]}"
            )


class Image(Buffer):
    """A read-only RGBA / UNORM_INT8 image; data is uint8 of shape (height, width, 4)."""


@dataclass
class Local:
    nbytes: int


Arg = Buffer | Local | np.generic | int | float


@dataclass
class Launch:
    kernel: str  # the function's name, and the stem of its .cl file
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    args: Sequence[Arg]


Case = Callable[[Rng, bool], list[Launch]]


def load_cases(folder: Path, large: bool = False) -> dict[str, Case]:
    """With `large`, at sizes that fill a GPU, which each case must take as an option."""
    cases = runpy.run_path(str(folder / "cases.py"))["CASES"]
    return {case.__name__: partial(case, large=True) if large else case for case in cases}


def output(expect: Array, dtype: DTypeLike = np.float32, **tolerance: Any) -> Buffer:
    """An output that starts with a wrong value in every element."""
    want = np.ascontiguousarray(expect, dtype)
    if want.dtype.kind == "f":
        poison = np.full_like(want, np.nan)
    else:
        poison = want ^ (1 << (8 * want.itemsize - 2))
    return Buffer(poison, want, writable=True, poisoned=True, **tolerance)


def inout(data: Array, expect: Array, **tolerance: Any) -> Buffer:
    """A buffer that is updated in place."""
    return Buffer(data, np.ascontiguousarray(expect, data.dtype), writable=True, **tolerance)


def scratch(data: Array) -> Buffer:
    """A buffer that is written but not checked."""
    return Buffer(data, writable=True)


def scalar(value: np.generic | int | float) -> np.generic:
    """Plain ints and floats are passed as OpenCL int and float."""
    if isinstance(value, np.generic):
        return value
    return np.int32(value) if isinstance(value, int) else np.float32(value)


def buffers(launches: list[Launch]) -> list[Buffer]:
    return list(dict.fromkeys(a for each in launches for a in each.args if isinstance(a, Buffer)))


def kernels(launches: list[Launch]) -> list[str]:
    return list(dict.fromkeys(each.kernel for each in launches))


def uniform(rng: Rng, low: float, high: float, *shape: int) -> Array:
    return rng.random(shape, np.float32) * (high - low) + low


def round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple
