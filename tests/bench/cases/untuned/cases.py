"""Ten kernels that show how the compiler does on code that is new to it. Do not tune on them.

The inputs repeat, so that the expected results are computed once.
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from spec import Buffer, Case, Launch, Rng, inout, output, uniform

PERIOD = 1021
STRIP = 16


def rotary(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    copies, heads, pairs, base = 1 if small else 384 if large else 8, 32, 64, 10_000.0
    features = uniform(rng, -1, 1, 64, heads, pairs, 2).astype(np.float16)
    angles = np.arange(64)[:, None, None] * base ** (-np.arange(pairs) / pairs)
    turned = (features @ np.array([1, 1j]) * np.exp(1j * angles)).view(np.float64).astype(np.float16)
    state = inout(np.tile(features.ravel(), copies), np.tile(turned.ravel(), copies), atol=2e-3)
    return [Launch("rotary", (pairs, heads, 64 * copies), (pairs, 1, 1), [state, pairs, base])]


def colour_cube(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, side = 128 if small else 1 << 24 if large else 1 << 19, 17
    pixels, cube = uniform(rng, 0, 0.99, PERIOD, 4), uniform(rng, 0, 1, side, side, side, 4)
    part, first = np.modf(pixels[:, 2::-1] * (side - 1))
    want = np.zeros_like(pixels)
    for corner in product((0, 1), repeat=3):
        z, y, x = (first.astype(int) + corner).T
        want += np.where(corner, part, 1 - part).prod(axis=1, keepdims=True) * cube[z, y, x]
    state = inout(np.resize(pixels, (n, 4)), np.resize(want, (n, 4)), atol=1e-5)
    return [Launch("colour_cube", (n,), None, [state, Buffer(cube), side])]


def modular_power(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, prime = 128 if small else 1 << 22 if large else 1 << 14, 2_013_265_921
    bases = rng.integers(1, prime, PERIOD, np.uint32)
    want = output(np.resize([pow(base, -1, prime) for base in bases.tolist()], n), np.uint32)
    return [Launch("modular_power", (n,), (128,), [want, Buffer(np.resize(bases, n)), prime - 2, prime])]


def hough(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    side, angles = 32 if small else 4096 if large else 512, 90
    edges, turns, reach = rng.random((side, side), np.float32) < 0.02, np.arange(angles) * np.pi / angles, 2 * side
    directions, (y, x) = np.rint(256 * np.stack([np.cos(turns), np.sin(turns)], 1)).astype(np.int32), edges.nonzero()
    want = np.array([np.bincount(reach + (x * across + y * down >> 8), None, 2 * reach) for across, down in directions])
    args = [inout(np.zeros(want.shape, np.int32), want), Buffer(edges.astype(np.uint8)), Buffer(directions)]
    return [Launch("hough", (side, side), (16, 16), [*args, angles, reach])]


def skinning(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 128 if small else 1 << 24 if large else 1 << 19
    places, owners = uniform(rng, -1, 1, PERIOD, 3), rng.integers(0, 64, (PERIOD, 4), np.uint8)
    weights, bones = uniform(rng, 0, 0.5, PERIOD, 4), uniform(rng, -1, 1, 64, 3, 4)
    want = np.einsum("vb,vbrc,vc->vr", weights, bones[owners], np.pad(places, ((0, 0), (0, 1)), constant_values=1))
    inputs = [Buffer(np.resize(each, (n, each.shape[1]))) for each in (places, owners, weights)]
    return [Launch("skinning", (n,), (64,), [output(np.resize(want, (n, 3)), atol=1e-5), *inputs, Buffer(bones)])]


def red_black(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    side, factor = 32 if small else 5120 if large else 1024, 1.5
    cells = rng.random((side, side))
    want, is_odd = cells.copy(), np.add.outer(np.arange(side - 2), np.arange(side - 2)) % 2
    for colour in (0, 1):
        mean = (want[1:-1, :-2] + want[1:-1, 2:] + want[:-2, 1:-1] + want[2:, 1:-1]) / 4
        want[1:-1, 1:-1] += (is_odd == colour) * factor * (mean - want[1:-1, 1:-1])
    args = [inout(cells, want, atol=1e-12), side, side]
    return [Launch("red_black", (side // 2, side), (16, 8), [*args, colour, np.float64(factor)]) for colour in (0, 1)]


def bilateral(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 1) if small else (3840, 135) if large else (640, 16)
    radius, nearness, likeness = 3, 0.1, 8.0
    strip, steps = uniform(rng, 0, 1, STRIP, width + 2 * radius), np.arange(-radius, radius + 1) ** 2
    near = sliding_window_view(np.resize(strip, (STRIP + 2 * radius, strip.shape[1])), (len(steps),) * 2)
    unlike = (near - near[..., radius, radius, None, None]) ** 2
    weights = np.exp(-nearness * np.add.outer(steps, steps) - likeness * unlike)
    want = output(np.tile((weights * near).sum(axis=(2, 3)) / weights.sum(axis=(2, 3)), (strips, 1)), atol=1e-5)
    picture = Buffer(np.resize(strip, (STRIP * strips + 2 * radius, strip.shape[1])))
    return [Launch("bilateral", (width, STRIP * strips), (16, 16), [want, picture, radius, nearness, likeness])]


def unfold(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    side, copies, window = 8 if small else 56, 1 if small else 512 if large else 16, 3
    planes = uniform(rng, -1, 1, 4, side, side)
    columns = np.tile(
        sliding_window_view(np.pad(planes, ((0, 0), (1, 1), (1, 1))), (side, side), (1, 2)).ravel(), copies
    )
    args = [output(columns), Buffer(np.tile(planes.ravel(), copies)), side, window, columns.size]
    return [Launch("unfold", (256 if small else 1 << 20,), (256,), args)]


def hamming(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, count = (128, 128) if small else (1 << 18 if large else 1 << 12, 1024)
    asked, known = (rng.integers(0, 2**64, (rows, 4), np.uint64) for rows in (PERIOD, count))
    want = output(np.resize(np.bitwise_count(asked[:, None] ^ known).sum(axis=2).argmin(axis=1), n), np.int32)
    return [Launch("hamming", (n,), (128,), [want, Buffer(np.resize(asked, (n, 4))), Buffer(known), count])]


def in_polygon(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, count = 128 if small else 1 << 23 if large else 1 << 17, 50
    points = uniform(rng, -1, 1, PERIOD, 2)
    corners = (rng.uniform(0.3, 1, count) * np.exp(2j * np.pi * np.arange(count) / count)).astype(np.complex64)
    rays = corners - points.view(np.complex64).astype(np.complex128)
    winds = abs(np.angle(np.roll(rays, 1, axis=1) / rays).sum(axis=1)) > np.pi
    args = [output(np.resize(winds, n), np.uint8, outliers=1e-3), Buffer(np.resize(points, (n, 2))), Buffer(corners)]
    return [Launch("in_polygon", (n,), None, [*args, count])]


CASES: list[Case] = [
    rotary,
    colour_cube,
    modular_power,
    hough,
    skinning,
    red_black,
    bilateral,
    unfold,
    hamming,
    in_polygon,
]
