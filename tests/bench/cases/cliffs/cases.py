"""Shapes from real applications that do not suit one work-item to a lane."""

import numpy as np
from spec import Buffer, Case, Launch, Local, Rng, inout, output, round_up, uniform


def row_tile(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (256, 3) if small else (10240, 5760) if large else (1280, 1440)
    data, columns = uniform(rng, 0, 1, height, width), np.arange(width, dtype=np.int32)
    args = [output(data + data[:, columns ^ 1]), Buffer(data), Buffer(columns), width, height]
    return [Launch("row_tile", (width, height), (256, 1), args)]


def column_blur(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (5, 300) if small else (6016, 4000) if large else (1504, 1000)
    data = uniform(rng, 0, 1, height, width)
    padded = np.pad(data, ((2, 2), (0, 0)), "edge")
    want = output(sum(padded[i : i + height] for i in range(5)), atol=1e-5)
    args = [want, Buffer(data), Local(4 * 260), width, height, 2]
    return [Launch("column_blur", (width, round_up(height, 256)), (1, 256), args)]


def chunk_sum(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    chunks, count = (2, 100) if small else (1 << 16, 1024) if large else (2, 1 << 17)
    data = rng.integers(0, 100, (chunks, count), np.int32)
    args = [output((data * data >> 3).sum(axis=1), np.int32), Buffer(data), count]
    return [Launch("chunk_sum", (chunks,), (1,), args)] * (1 if small or large else 40)


def covariance(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 64 if small else 1024 if large else 384
    data = uniform(rng, 0, 1, n, n)
    want = inout(np.zeros_like(data), np.triu(data.T.astype(np.float64) @ data), rtol=1e-4)
    return [Launch("covariance", (n,), (64,), [want, Buffer(data), n])]


def complex_dot(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 4096 if small else 1 << 24 if large else 1 << 20
    a, b = rng.random((2, 2 * n))
    sums = (a.view(np.complex128).conj() * b.view(np.complex128)).reshape(-1, 8, 256).sum(axis=1)
    want = output(sums.view(np.float64), np.float64, atol=1e-12)
    return [Launch("complex_dot", (n // 8,), (256,), [want, Buffer(a), Buffer(b), np.int64(1), np.int64(n)])]


def trial_division(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    data = rng.integers(2, 1 << 22, 256 if small else 1 << 20 if large else 1 << 15, np.uint32)
    least_factor = np.arange(1 << 22)
    for d in range(1 << 11, 1, -1):
        least_factor[d * d :: d] = d
    want = least_factor[data]
    return [Launch("trial_division", data.shape, None, [output(want, np.uint32), Buffer(data)])]


def pool_gradient(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    batches = 1 if small else 2048 if large else 32
    x, w = uniform(rng, -1, 1, 32 * batches, 26, 26), uniform(rng, 1, 2, 32 * batches, 26, 26)
    share, want = x / w, np.zeros_like(x)
    want[:, 1::2] += share[:, ::2]
    want[:, :, 1::2] += share[:, :, ::2]
    want[:, 1::2, 1::2] += share[:, ::2, ::2]
    args = [output(np.where(x > 0, want, 0), atol=1e-5), Buffer(x), Buffer(w)]
    return [Launch("pool_gradient", (32 * 13, 26, 2 * batches), (32, 2, 2), args)]


CASES: list[Case] = [row_tile, column_blur, chunk_sum, covariance, complex_dot, trial_division, pool_gradient]
