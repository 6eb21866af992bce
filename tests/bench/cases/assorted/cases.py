"""Kernels of further kinds."""

import hashlib
from base64 import b64encode

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from spec import Buffer, Case, Launch, Local, Rng, inout, output, round_up, scratch, uniform

# Where work-items are independent, the inputs repeat and the expected results are computed once.
PERIOD = 1021
STRIP = 16


def edit_distance(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, length = 128 if small else 1 << 21 if large else 1 << 15, 24
    words, query = rng.integers(0, 4, (PERIOD, length), np.uint8), rng.integers(0, 4, 30, np.uint8)
    row = np.tile(np.arange(length + 1), (PERIOD, 1))
    for i, letter in enumerate(query, 1):
        above, row = row, np.full_like(row, i)
        for j in range(1, length + 1):
            replaced = above[:, j - 1] + (words[:, j - 1] != letter)
            row[:, j] = np.minimum(np.minimum(above[:, j], row[:, j - 1]) + 1, replaced)
    args = [output(np.resize(row[:, -1], n), np.int32), Buffer(np.resize(words, (n, length))), Buffer(query)]
    return [Launch("edit_distance", (n,), None, [*args, len(query)])]


def wave(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, courant = 16 if small else 384 if large else 160, 0.1
    older, now = uniform(rng, -1, 1, 2, n, n, n)
    around = np.add.reduce([np.roll(now, step, axis) for axis in range(3) for step in (-1, 1)])
    want, inner = older.copy(), (slice(1, -1),) * 3
    want[inner] = (2 * now - older + courant * (around - 6 * now))[inner]
    return [Launch("wave", (n, n, n), (16, 4, 4), [inout(older, want, atol=2e-6), Buffer(now), n, courant])]


def pair_forces(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    copies, count = 1 if small else 2048 if large else 64, 32
    places, lists = uniform(rng, 0, 3, 1024, 4), rng.integers(0, 1024, (count, 1024), np.int32)
    gaps = places - places[lists].astype(np.float64)
    inverse = 1 / ((gaps**2).sum(axis=2, keepdims=True) + 1)
    forces = (gaps * inverse**4 * (2 * inverse**3 - 1)).sum(axis=0)
    atoms = 1024 * copies
    neighbours = np.tile(lists, copies) + (np.arange(atoms, dtype=np.int32) & -1024)
    args = [output(np.tile(forces, (copies, 1)), atol=1e-5), Buffer(np.tile(places, (copies, 1))), Buffer(neighbours)]
    return [Launch("pair_forces", (atoms,), (128,), [*args, count, atoms])]


def softmax(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    rows, columns = 3 if small else 65_536 if large else 2048, 1000
    data = uniform(rng, -8, 8, rows, columns)
    powers = np.exp(data - data.max(axis=1, keepdims=True))
    want = output(powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
    return [Launch("softmax", (rows * 128,), (128,), [want, Buffer(data), columns])]


def ray_spheres(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (32, 16) if small else (3840, 2160) if large else (640, 480)
    spheres = (rng.random((64, 4)) * [4, 4, 2, 0.3] + [-2, -2, 4, 0.1]).astype(np.float32)
    x, y = ((np.arange(n, dtype=np.float32) + 0.5) / n - 0.5 for n in (width, height))
    scale, nearest = 1 / np.sqrt(x**2 + y[:, None] ** 2 + 1), np.full((height, width), 100, np.float32)
    for a, b, c, radius in spheres:
        along = (a * x + (b * y + c)[:, None]) * scale
        inside = along**2 - (a * a + b * b + c * c - radius * radius)
        hit = inside > 0
        nearest[hit] = np.minimum(nearest[hit], along[hit] - np.sqrt(inside[hit]))
    args = [output(nearest, atol=5e-3, outliers=4e-3), Buffer(spheres)]
    return [Launch("ray_spheres", (width, height), (8, 8), [*args, len(spheres)])]


def radix_count(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, run, shift = 128 if small else 1 << 20 if large else 1 << 16, 64, 8
    keys = rng.integers(0, 2**32, (PERIOD, run), np.uint32)
    counts = np.array([np.resize((keys >> shift & 15 == digit).sum(axis=1), n) for digit in range(16)])
    args = [output(counts, np.uint32), Buffer(np.resize(keys, (n, run)))]
    return [Launch("radix_count", (n,), (128,), [*args, Local(16 * 128 * 4), run, shift])]


def yuv_to_rgb(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 1) if small else (7680, 540) if large else (1920, 68)
    luma, chroma = rng.integers(0, 256, (16, width), np.uint8), rng.integers(0, 256, (8, width // 2, 2), np.uint8)
    u, v = (chroma.astype(int) - 128).repeat(2, 0).repeat(2, 1).transpose(2, 0, 1)
    light = 298 * (luma.astype(int) - 16) + 128
    colour = np.stack([light + 409 * v, light - 100 * u - 208 * v, light + 516 * u, np.full_like(u, 255 << 8)], 2)
    want = output(np.tile((colour >> 8).clip(0, 255).astype(np.uint8), (strips, 1, 1)), np.uint8)
    planes = [Buffer(np.tile(luma, (strips, 1))), Buffer(np.tile(chroma, (strips, 1, 1)))]
    return [Launch("yuv_to_rgb", (width, 16 * strips), None, [want, *planes, width])]


def median(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 3) if small else (7680, 270) if large else (1920, 68)
    strip = uniform(rng, 0, 1, 16, width)
    padded = np.pad(np.tile(strip, (3, 1)), 1, "edge")
    windows = [padded[y : y + 48, x : x + width] for y in range(3) for x in range(3)]
    top, middle, bottom = np.split(np.median(windows, axis=0), 3)
    args = [output(np.concatenate([top, *[middle] * (strips - 2), bottom])), Buffer(np.tile(strip, (strips, 1)))]
    return [Launch("median", (width, 16 * strips), (16, 16), [*args, width, 16 * strips])]


def sha1(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 64 if small else 1 << 23 if large else 1 << 18
    messages = [rng.bytes(55) for _ in range(PERIOD)]
    blocks = np.frombuffer(b"".join(text + b"\x80" + (55 * 8).to_bytes(8, "big") for text in messages), ">u4")
    digests = np.frombuffer(b"".join(hashlib.sha1(text).digest() for text in messages), ">u4")
    args = [output(np.resize(digests, 5 * n), np.uint32), Buffer(np.resize(blocks.astype(np.uint32), 16 * n))]
    return [Launch("sha1", (n,), (64,), args)]


def tridiagonal(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    copies, n, beside = 1 if small else 4096 if large else 128, 64, -1.0
    diagonal, x = 3 + rng.random((n, 64)), rng.random((n, 64))
    padded = np.pad(x, ((1, 1), (0, 0)))
    right = diagonal * x + beside * (padded[:-2] + padded[2:])
    solution = inout(np.tile(right, copies), np.tile(x, copies), atol=1e-12)
    args = [solution, scratch(np.zeros_like(solution.data)), Buffer(np.tile(diagonal, copies))]
    return [Launch("tridiagonal", (64 * copies,), (64,), [*args, np.float64(beside), n])]


def lattice(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 1) if small else (4096, 256) if large else (1024, 32)
    steps = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
    weights, rate = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1])[:, None, None] / 36, 1.2
    cells = (weights * uniform(rng, 0.9, 1.1, 9, STRIP, width)).astype(np.float32)
    flow = np.array([np.roll(plane, step, (1, 0)) for plane, step in zip(cells, steps, strict=True)], np.float64)
    mass = flow.sum(axis=0)
    velocity = np.tensordot(steps.T, flow, 1) / mass
    along = 3 * np.tensordot(steps, velocity, 1)
    rest = weights * mass * (1 + along + along**2 / 2 - 1.5 * (velocity**2).sum(axis=0))
    want = output(np.tile((flow + rate * (rest - flow)).astype(np.float32), (1, strips, 1)), atol=1e-6)
    args = [want, Buffer(np.tile(cells, (1, strips, 1)))]
    return [Launch("lattice", (width, STRIP * strips), (32, 4), [*args, width, STRIP * strips, rate])]


def demosaic(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 1) if small else (8192, 384) if large else (2048, 64)
    raw = rng.integers(0, 1 << 14, (STRIP, width + 2), np.uint16)
    near = sliding_window_view(np.resize(raw, (STRIP + 2, width + 2)), (3, 3)).astype(int).transpose(2, 3, 0, 1)
    own, beside, above = near[1, 1], near[1, 0] + near[1, 2], near[0, 1] + near[2, 1]
    y, x = np.indices(own.shape)
    at_green = [beside // 2, own, above // 2]
    colour = np.where((x ^ y) & 1, at_green, [own, (beside + above) // 4, near[::2, ::2].sum(axis=(0, 1)) // 4])
    pixels = np.stack([*np.where(y & 1, colour[::-1], colour), 0 * own], 2).astype(np.uint16)
    args = [output(np.tile(pixels, (strips, 1, 1)), np.uint16), Buffer(np.resize(raw, (STRIP * strips + 2, width + 2)))]
    return [Launch("demosaic", (width, STRIP * strips), (16, 16), [*args, width])]


def morton(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 200 if small else 40_000_000 if large else 1_000_000
    points = uniform(rng, -0.1, 1.1, PERIOD, 3)
    cells = (points * 1024).clip(0, 1023).astype(np.uint32)
    codes = np.add.reduce([(cells[:, axis] >> bit & 1) << 3 * bit + 2 - axis for axis in range(3) for bit in range(10)])
    want = output(np.stack([np.resize(codes.astype(np.uint32), n), np.arange(n, dtype=np.uint32)], 1), np.uint32)
    return [Launch("morton", (round_up(n, 64),), (64,), [want, Buffer(np.resize(points, (n, 3))), n])]


def max_pool(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    side, copies, window = 16 if small else 112, 1 if small else 2048 if large else 64, 3
    planes = uniform(rng, -1, 1, 4, side, side)
    padded = np.pad(planes, ((0, 0), (0, window - 1), (0, window - 1)), constant_values=-np.inf)
    best = sliding_window_view(padded, (window, window), (1, 2))[:, ::2, ::2].max(axis=(3, 4))
    args = [output(np.tile(best, (copies, 1, 1))), Buffer(np.tile(planes, (copies, 1, 1)))]
    return [Launch("max_pool", (side // 2, side // 2, 4 * copies), None, [*args, side, window])]


def quantised_dot(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    copies, blocks = 1 if small else 8192 if large else 256, 128
    pairs, scales = rng.integers(0, 256, (STRIP, blocks, 16), np.uint8), rng.random((STRIP, blocks, 1)).astype("f2")
    vector = uniform(rng, -1, 1, 32 * blocks)
    matrix = (np.concatenate([pairs & 15, pairs >> 4], 2) - 8.0) * scales
    want = output(np.tile(matrix.reshape(STRIP, -1) @ vector, copies), atol=1e-3)
    inputs = [Buffer(np.tile(each, (copies, 1, 1))) for each in (pairs, scales)]
    return [Launch("quantised_dot", (64 * STRIP * copies,), (64,), [want, *inputs, Buffer(vector), blocks])]


def hash_probe(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, slots = (128, 101) if small else (1 << 25 if large else 1 << 19, 200_003)
    keys, table = rng.choice(1 << 31, slots, replace=False) + 1, np.zeros((slots, 2), np.uint32)
    stored = slots * 2 // 3
    for value, key in enumerate(keys[:stored].tolist()):
        slot = key * 2654435761 % 2**32 % slots
        while table[slot, 0]:
            slot = (slot + 1) % slots
        table[slot] = key, value
    asked = rng.integers(0, slots, n)
    want = output(np.where(asked < stored, asked, -1), np.int32)
    return [Launch("hash_probe", (n,), None, [want, Buffer(keys[asked].astype(np.uint32)), Buffer(table), slots])]


def backprojection(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    side, repeats = (32, 1) if small else (2048, 16) if large else (512, 4)
    angles, detectors = rng.uniform(0, np.pi, STRIP), 2 * side
    directions = np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)
    views, places = uniform(rng, 0, 1, STRIP, detectors), np.arange(side) - side // 2
    rays = (across * places + down * places[:, None] + side for across, down in directions.astype(np.float64))
    image = np.add.reduce([np.interp(ray, np.arange(detectors), view) for ray, view in zip(rays, views, strict=True)])
    inputs = [Buffer(np.tile(each, (repeats, 1))) for each in (views, directions)]
    args = [output(image * repeats, rtol=1e-3), *inputs]
    return [Launch("backprojection", (side, side), (16, 16), [*args, STRIP * repeats, detectors])]


def adam(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, rate, step = 256 if small else 1 << 25 if large else 1 << 20, 0.01, 100
    weights, means, squares, gradients = uniform(rng, 0.1, 1, 4, PERIOD)
    new_means, new_squares = 0.9 * means + 0.1 * gradients, 0.999 * squares + 0.001 * gradients**2
    new_weights = weights - rate * new_means / (1 - 0.9**step) / np.sqrt(new_squares / (1 - 0.999**step))
    changes = (weights, new_weights), (means, new_means), (squares, new_squares)
    states = [inout(np.resize(old, n), np.resize(new, n), atol=1e-6) for old, new in changes]
    return [Launch("adam", (n,), (256,), [*states, Buffer(np.resize(gradients, n)), rate, step])]


def block_match(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips, most = (32, 1, 4) if small else (1920, 136, 32) if large else (640, 8, 32)
    pitch = width + most + 4
    pictures = rng.integers(0, 256, (2, STRIP, pitch), np.uint8)
    left, right = (sliding_window_view(np.resize(each, (STRIP + 4, pitch)).astype(int), (5, 5)) for each in pictures)
    differences = [abs(left[:, :width] - right[:, shift : shift + width]).sum(axis=(2, 3)) for shift in range(most)]
    want = output(np.tile(np.argmin(differences, axis=0), (strips, 1)), np.uint8)
    inputs = [Buffer(np.resize(each, (STRIP * strips + 4, pitch))) for each in pictures]
    return [Launch("block_match", (width, STRIP * strips), (16, 8), [want, *inputs, pitch, most])]


def base64(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, data = 100 if small else 1 << 26 if large else 1 << 21, rng.bytes(3 * PERIOD)
    text = output(np.resize(np.frombuffer(b64encode(data), np.uint8), 4 * n), np.uint8)
    return [Launch("base64", (n,), None, [text, Buffer(np.resize(np.frombuffer(data, np.uint8), 3 * n))])]


CASES: list[Case] = [
    edit_distance,
    wave,
    pair_forces,
    softmax,
    ray_spheres,
    radix_count,
    yuv_to_rgb,
    median,
    sha1,
    tridiagonal,
    lattice,
    demosaic,
    morton,
    max_pool,
    quantised_dot,
    hash_probe,
    backprojection,
    adam,
    block_match,
    base64,
]
