"""The yardstick's kernels, at sizes that take a data-centre GPU at least a millisecond."""

from collections.abc import Callable
from functools import wraps

import numpy as np
from cases.gpu.large import PERIOD, Repeated, Sampled, deferred, places, sampled
from spec import KERNELS, Array, Buffer, Case, Image, Launch, Local, Rng, inout, load_cases, output, uniform

ORIGINAL = load_cases(KERNELS)
CASES: list[Case] = []
TILE = (16, 16)
WIDTH, HEIGHT = 20480, 16384


def case(filling: Callable[[Rng], list[Launch]]) -> None:
    """Adds a case. Its other sizes are the yardstick's own."""

    @wraps(filling)
    def either(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
        return filling(rng) if large and not small else ORIGINAL[filling.__name__](rng, small)

    CASES.append(either)


def reals(rng: Rng, low: float, high: float, size: int) -> Repeated:
    return Repeated(uniform(rng, low, high, PERIOD), size)


@case
def saxpy(rng: Rng) -> list[Launch]:
    n = 5 << 26
    x, y, a, at = reals(rng, 0, 1, n), reals(rng, 0, 1, n), rng.uniform(1, 2), places(rng, n)
    result = Sampled(y.data, a * x[at] + y[at], writable=True, atol=1e-6, places=at)
    return [Launch("saxpy", (n,), (256,), [result, x.buffer(), a, n])]


def product(rng: Rng, side: int, depth: int) -> list[Buffer]:
    a, b = uniform(rng, -1, 1, side, depth), uniform(rng, -1, 1, depth, side)
    return [output(a @ b, atol=4e-4), Buffer(a), Buffer(b)]


@case
def sgemm_naive(rng: Rng) -> list[Launch]:
    side, depth = 2560, 1024
    return [Launch("sgemm_naive", (side, side), TILE, [*product(rng, side, depth), side, side, depth])]


@case
def sgemm_tiled(rng: Rng) -> list[Launch]:
    side, depth = 2560, 1024
    return [Launch("sgemm_tiled", (side, side), TILE, [*product(rng, side, depth), side, depth])]


@case
def reduce(rng: Rng) -> list[Launch]:
    n, block = 1 << 29, 512
    data, at = reals(rng, 0, 1, n), places(rng, n // block)
    sums = sampled(n // block, at, data[at[:, None] * block + np.arange(block)].sum(1, np.float64), rtol=2e-6)
    return [Launch("reduce", (n // 2,), (block // 2,), [sums, data.buffer(), Local(block * 2), n])]


@case
def scan(rng: Rng) -> list[Launch]:
    n, block = 3 << 26, 512
    data, blocks = Repeated(rng.integers(0, 1000, PERIOD, np.uint32), n), places(rng, n // block)[:1000]
    at = blocks[:, None] * block + np.arange(block)
    sums = data[at].cumsum(1)
    outputs = [sampled(n, at, sums - data[at], np.uint32), sampled(n // block, blocks, sums[:, -1], np.uint32)]
    return [Launch("scan", (n // 2,), (block // 2,), [*outputs, data.buffer(), Local(block * 4)])]


@case
def stencil2d(rng: Rng) -> list[Launch]:
    n, rate = WIDTH * HEIGHT, 0.2
    heat, at = reals(rng, 0, 1, n), places(rng, n)
    y, x = np.divmod(at, WIDTH)
    around = heat[at - (x > 0)] + heat[at + (x < WIDTH - 1)] + heat[at - WIDTH] + heat[at + WIDTH]
    want = heat[at] + np.where((y == 0) | (y == HEIGHT - 1), 0, rate * (around - 4 * heat[at]))
    args = [sampled(n, at, want, atol=2e-6), heat.buffer()]
    return [Launch("stencil2d", (WIDTH, HEIGHT), TILE, [*args, WIDTH, HEIGHT, rate])]


@case
def convolution(rng: Rng) -> list[Launch]:
    width, height, reach = 16384, 8192, np.arange(-8, 9)
    n = width * height
    image, taps, at = reals(rng, 0, 1, n), uniform(rng, 0.02, 0.1, 17), places(rng, n)
    y, x = np.divmod(at[:, None, None], width)
    across = image[(y + reach[:, None]).clip(0, height - 1) * width + (x + reach).clip(0, width - 1)] @ taps
    middle, result = sampled(n, at, across[:, 8], atol=5e-6), sampled(n, at, across @ taps, atol=5e-6)
    weights = Buffer(taps)
    return [
        Launch("convolve_rows", (width, height), (128, 1), [middle, image.buffer(), weights, width]),
        Launch("convolve_cols", (width, height), TILE, [result, middle, weights, width, height, 8]),
    ]


@case
def transpose(rng: Rng) -> list[Launch]:
    n = WIDTH * HEIGHT
    data, at = reals(rng, 0, 1, n), places(rng, n)
    args = [sampled(n, at, data[at % HEIGHT * WIDTH + at // HEIGHT]), data.buffer()]
    return [Launch("transpose", (WIDTH, HEIGHT), TILE, [*args, WIDTH, HEIGHT])]


def with_repeated_buffers(launch: Launch, rng: Rng, times: int, rows: int = 1) -> list[Buffer]:
    """The buffers of a launch whose work-items are independent, with each of their `rows` repeated."""

    def repeat(buffer: Buffer) -> Buffer:
        if buffer.expect is None:
            return Buffer(deferred(np.tile, buffer.data.reshape(rows, -1), times))
        want, size = buffer.expect.reshape(rows, -1), buffer.expect.size * times
        at = places(rng, size)
        return sampled(size, at, want[at // (size // rows), at % want.shape[1]], want.dtype, atol=buffer.atol)

    return [repeat(argument) for argument in launch.args if isinstance(argument, Buffer)]


@case
def black_scholes(rng: Rng) -> list[Launch]:
    [part], times = ORIGINAL["black_scholes"](rng, False), 96
    rate, sigma, n = part.args[-3:]
    return [
        Launch(part.kernel, (n * times,), (128,), [*with_repeated_buffers(part, rng, times), rate, sigma, n * times])
    ]


@case
def mandelbrot(rng: Rng) -> list[Launch]:
    width, height, limit = 12288, 8192, 256
    left, top, step = np.array([-2.1, -1, 3 / width], np.float32) * uniform(rng, 0.99, 1.01, 3)
    at = places(rng, width * height)
    c = left + at % width * np.float64(step) + 1j * (top + at // width * np.float64(step))
    counts, z = np.zeros(at.size), np.zeros_like(c)
    for _ in range(limit):
        is_inside = abs(z) <= 2
        counts, z = counts + is_inside, np.where(is_inside, z * z + c, z)
    result = sampled(width * height, at, counts, np.int32, outliers=0.01)
    return [Launch("mandelbrot", (width, height), TILE, [result, left, top, step, width, limit])]


@case
def nbody(rng: Rng) -> list[Launch]:
    [part], times = ORIGINAL["nbody"](rng, False), 16
    result, bodies, n, softening = part.args
    # Each body becomes several in one place, which share its mass.
    bodies.data[:, 3] /= times
    result.atol *= times
    return [Launch("nbody", (n * times,), (64,), [*with_repeated_buffers(part, rng, times), n * times, softening])]


@case
def spmv(rng: Rng) -> list[Launch]:
    [part], times = ORIGINAL["spmv"](rng, False), 16
    result, starts, columns, values, x, rows = part.args
    # The yardstick's matrix, repeated along the diagonal.
    block = np.arange(times, dtype=np.int32)[:, None]
    all_starts = np.append(starts.data[:-1] + block * starts.data[-1], times * starts.data[-1]).astype(np.int32)
    indices = [Buffer(all_starts), Buffer(deferred(np.add, columns.data, block * np.int32(rows)))]
    numbers = [Buffer(deferred(np.tile, buffer.data, times)) for buffer in (values, x)]
    want = output(np.tile(result.expect, times), rtol=result.rtol)
    return [Launch("spmv", (rows * times,), (128,), [want, *indices, *numbers, rows * times])]


@case
def histogram(rng: Rng) -> list[Launch]:
    times, groups = 1500, 2048
    period = np.minimum(*rng.integers(0, 256, (2, PERIOD), np.uint8))
    bins = inout(np.zeros(256, np.uint32), np.bincount(period, minlength=256) * times)
    data = Repeated(period, PERIOD * times)
    return [Launch("histogram", (groups * 256,), (256,), [bins, data.buffer(), PERIOD * times])]


@case
def hash(rng: Rng) -> list[Launch]:
    def turn(x: Array, bits: int) -> Array:
        return x << bits | x >> (32 - bits)

    n, rounds = 3 << 24, 64
    keys, salt = Repeated(rng.integers(0, 2**32, PERIOD, np.uint32), n), np.uint32(rng.integers(2**32))
    at = places(rng, n)
    a, b, c, d = keys[at], np.full(at.size, salt), ~keys[at], at.astype(np.uint32)
    for r in range(rounds):
        d = turn(d ^ (a := a + b), 11)
        b = turn(b ^ (c := c + d), 19)
        a, c = turn(a + r, 5) * 0x9E3779B1, c ^ c >> 15
    return [Launch("hash", (n,), (256,), [sampled(n, at, a ^ b ^ c ^ d, np.uint32), keys.buffer(), salt, rounds])]


@case
def orbit_fp64(rng: Rng) -> list[Launch]:
    [part], times = ORIGINAL["orbit_fp64"](rng, False), 128
    n, steps, dt = part.args[-3:]
    return [
        Launch(part.kernel, (n * times,), (128,), [*with_repeated_buffers(part, rng, times, 4), n * times, steps, dt])
    ]


@case
def bilinear(rng: Rng) -> list[Launch]:
    width, height, angle = 16384, 12288, rng.uniform(0.3, 0.35)
    image = Repeated(rng.integers(0, 256, PERIOD, np.uint8), width * height * 4)
    cos, sin = np.float32(0.9 * np.cos(angle)), np.float32(0.9 * np.sin(angle))
    at = places(rng, width * height * 4)
    x, y = at // 4 % width + 0.5 - width / 2, at // 4 // width + 0.5 - height / 2
    u, v = width / 2 + cos * x - sin * y - 0.5, height / 2 + sin * x + cos * y - 0.5
    want = np.zeros(at.size)
    for column in np.floor(u), np.floor(u) + 1:
        for row in np.floor(v), np.floor(v) + 1:
            pixel = (row.clip(0, height - 1) * width + column.clip(0, width - 1)).astype(int)
            want += (1 - abs(u - column)) * (1 - abs(v - row)) / 255 * image[pixel * 4 + at % 4]
    source = Image(deferred(np.resize, image.period, (height, width, 4)))
    return [
        Launch("bilinear", (width, height), TILE, [sampled(width * height * 4, at, want, atol=0.01), source, cos, sin])
    ]
