"""Kernels of the kinds that applications have, as cases for the yardstick. Many give no local size."""

import zlib

import numpy as np
from spec import Buffer, Case, Launch, Local, Rng, inout, output, scratch, uniform


def bitonic_step(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 1 << (8 if small else 24 if large else 16)
    keys = rng.integers(0, 2**32, n, np.uint32)
    buffer = inout(keys, np.sort(keys))
    steps = [(2 << stage, 1 << step) for stage in range(n.bit_length() - 1) for step in range(stage, -1, -1)]
    return [Launch("bitonic_step", (n // 2,), None, [buffer, *step]) for step in steps]


def block_sort(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    keys = rng.integers(0, 2**32, (4 if small else 1 << 17 if large else 2048, 256), np.uint32)
    args = [output(np.sort(keys), np.uint32), Buffer(keys)]
    return [Launch("block_sort", (keys.size,), (256,), [*args, Local(256 * 4)])]


def fft_pass(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    passes = 8 if small else 24 if large else 18
    signal = uniform(rng, -1, 1, 1 << passes, 2)
    spectrum = np.fft.fft(signal.astype(np.float64).view(np.complex128)[:, 0])
    result, other = output(spectrum.view(np.float64), atol=0.08 if large else 0.01), scratch(np.zeros_like(signal))
    chain = [Buffer(signal)] + [other, result] * (passes // 2)
    return [Launch("fft_pass", (len(signal) // 2,), None, [chain[p + 1], chain[p], 1 << p]) for p in range(passes)]


def dct_blocks(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    across, down = (10, 3) if small else (1280, 640) if large else (240, 136)
    image = uniform(rng, 0, 1, down, 8, across, 8)
    basis = np.cos(np.pi / 8 * np.arange(8)[:, None] * (np.arange(8) + 0.5)).astype(np.float32)
    want = np.einsum("vy,jyix,ux->jviu", basis, image, basis, optimize=True)
    args = [output(want, atol=1e-4), Buffer(image), Buffer(basis)]
    return [Launch("dct_blocks", (across, down), None, [*args, across * 8])]


def frontier(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, depths = 512 if small else 8_000_000 if large else 400_000, 10
    degrees = rng.integers(1, 9, n)
    first = np.concatenate([[0], degrees.cumsum()]).astype(np.int32)
    sources = np.repeat(np.arange(n), degrees)
    targets = rng.integers(0, n, sources.size, np.int32)
    start = np.where(np.arange(n) < 4, 0, -1).astype(np.int32)
    level = start.copy()
    for depth in range(depths):
        reached = targets[level[sources] == depth]
        level[reached[level[reached] < 0]] = depth + 1
    args = [inout(start, level), Buffer(first), Buffer(targets)]
    return [Launch("frontier", (n,), (64,), [*args, depth, n]) for depth in range(depths)]


def shortest_paths(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 32 if small else 1024 if large else 320
    lengths = rng.integers(1, 1000, (n, n), np.uint32)
    want = lengths.copy()
    for via in range(n):
        want = np.minimum(want, want[:, via, None] + want[via])
    buffer = inout(lengths, want)
    return [Launch("shortest_paths", (n, n), (16, 16), [buffer, n, via]) for via in range(n)]


def sobel(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (70, 9) if small else (15360, 8640) if large else (3840, 2160)
    image = rng.integers(0, 64, (height, width), np.uint8)
    p = np.pad(image, 1, "edge").astype(np.int16)
    across, down = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    want = abs(across[:-2] + 2 * across[1:-1] + across[2:]) + abs(down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:])
    return [Launch("sobel", (width, height), None, [output(want.clip(0, 255), np.uint8), Buffer(image), width, height])]


def tone_curve(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    rgb = rng.integers(0, 256, (500 if small else 64_000_000 if large else 4_000_000, 3), np.uint8)
    curve = rng.integers(0, 256, 256, np.uint8)
    want = np.pad(curve[rgb], ((0, 0), (0, 1)), constant_values=255)
    return [Launch("tone_curve", (len(rgb),), None, [output(want, np.uint8), Buffer(rgb), Buffer(curve)])]


def crc(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    records = rng.integers(0, 256, (100 if small else 1 << 21 if large else 65_536, 120), np.uint8)
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = np.where(table & 1, (table >> 1) ^ np.uint32(0xEDB88320), table >> 1)
    want = np.array([zlib.crc32(record.tobytes()) for record in records])
    return [Launch("crc", (len(records),), None, [output(want, np.uint32), Buffer(records), Buffer(table), 120])]


def particles(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    state, dt = uniform(rng, -1, 1, 300 if small else 20_000_000 if large else 2_000_000, 6), 0.01
    want = state.astype(np.float64)
    want[:, 5] -= 9.81 * dt
    want[:, :3] += want[:, 3:] * dt
    want[want[:, 2] < 0] *= [1, 1, -1, 1, 1, -0.5]
    return [Launch("particles", (len(state),), None, [inout(state, want, atol=1e-6, outliers=1e-5), dt])]


def darts(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, throws = (100, 8) if small else (1 << 19, 256) if large else (16_384, 256)
    state, draws = np.arange(n, dtype=np.uint64), []
    for _ in range(2 * throws):
        word, turn = (((state >> 18) ^ state) >> 27).astype(np.uint32), (state >> 59).astype(np.uint32)
        draws.append((word << turn | word >> (-turn & 31)) >> 17)
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    squares = np.array(draws) ** 2
    hits = (squares[::2] + squares[1::2] < 1 << 30).sum(axis=0)
    return [Launch("darts", (n,), None, [output(hits, np.uint32), throws])]


def counter_random(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, key = 100 if small else 1 << 24 if large else 1 << 21, int(rng.integers(2**31))
    x, (y, z, w) = np.arange(n, dtype=np.uint64), (np.full(n, word, np.uint64) for word in (1, 2, 3))
    for turn in range(10):
        a, b, salt = z * 0xCD9E8D57, x * 0xD2511F53, (key + turn * 0x9E3779B9) % 2**32
        x, y, z, w = a >> 32 ^ y ^ salt, a % 2**32, b >> 32 ^ w, b % 2**32
    return [Launch("counter_random", (n,), None, [output(np.stack([x, y, z, w], axis=1), np.uint32), key])]


def nearest_centre(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    points, centres = uniform(rng, 0, 1, 128 if small else 1 << 21 if large else 65_536, 12), uniform(rng, 0, 1, 24, 12)
    want = np.argmin([((points - centre) ** 2).sum(axis=1) for centre in centres], axis=0)
    args = [output(want, np.int32, outliers=1e-4), Buffer(points), Buffer(centres)]
    return [Launch("nearest_centre", (len(points),), (64,), [*args, 12, 24])]


def matrix_vector(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 50 if small else 12_000 if large else 3000
    a, x = uniform(rng, 0, 1, n, n), uniform(rng, 0, 1, n)
    args = [output(a.astype(np.float64) @ x, rtol=1e-4), Buffer(a), Buffer(x)]
    return [Launch("matrix_vector", (n,), None, [*args, n])]


def life(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (50, 7) if small else (8000, 6000) if large else (1500, 1000)
    cells = rng.integers(0, 2, (height, width), np.int32)
    around = np.add.reduce([np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]) - cells
    want = (around == 3) | (around == 2) & (cells == 1)
    return [Launch("life", (cells.size,), None, [output(want, np.int32), Buffer(cells), width, height])]


def search(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    table = np.sort(rng.integers(0, 2**32, 100_000, np.uint32))
    wanted = rng.integers(0, 2**32, 100 if small else 1 << 24 if large else 500_000, np.uint32)
    args = [output(np.searchsorted(table, wanted), np.int32), Buffer(wanted), Buffer(table)]
    return [Launch("search", (wanted.size,), None, [*args, table.size])]


def dot_product(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    groups, rounds = (3, 4) if small else (2048, 400) if large else (64, 1000)
    a, b = uniform(rng, 0, 1, 2, rounds, groups, 128)
    args = [output((a * b).sum(axis=(0, 2), dtype=np.float64), rtol=1e-4), Buffer(a), Buffer(b)]
    return [Launch("dot_product", (groups * 128,), (128,), [*args, a.size])]


def rows_first(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    height, width = (16, 48) if small else (8000, 8000) if large else (2000, 2000)
    data = uniform(rng, 0, 1, (height + 1) * width + 1)
    want = sum(data[offset:][: height * width] for offset in (0, 1, width, width + 1)) / 4
    return [Launch("rows_first", (height, width), (16, 16), [output(np.asarray(want), atol=1e-6), Buffer(data), width])]


CASES: list[Case] = [
    bitonic_step,
    block_sort,
    fft_pass,
    dct_blocks,
    frontier,
    shortest_paths,
    sobel,
    tone_curve,
    crc,
    particles,
    darts,
    counter_random,
    nearest_centre,
    matrix_vector,
    life,
    search,
    dot_product,
    rows_first,
]
