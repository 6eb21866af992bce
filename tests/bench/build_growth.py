"""Shows how build time and memory grow with a kernel's length, the number of kernels and the number of barriers."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def long_kernel(statements: int, name: str = "k") -> str:
    steps = (
        f"x = x * {1 + n / 1024}f + in[i + {n}]; if (x > {n}.0f) y += x * in[i + n * {n}];" for n in range(statements)
    )
    head = f"kernel void {name}(global float *out, global const float *in, int n)"
    return f"{head} {{ int i = get_global_id(0); float x = 0, y = 0; {' '.join(steps)} out[i] = x + y; }}\n"


def straight_kernel(statements: int) -> str:
    steps = (f"a += rotate(b ^ c, {n % 31 + 1}u); c = c * 5 + a; b ^= a + in[i + {n}];" for n in range(statements))
    head = "kernel void k(global uint *out, global const uint *in)"
    return f"{head} {{ int i = get_global_id(0); uint a = i, b = 1, c = 2; {' '.join(steps)} out[i] = a ^ b ^ c; }}\n"


def many_kernels(count: int) -> str:
    return "".join(long_kernel(3, f"k{n}") for n in range(count))


def many_barriers(count: int) -> str:
    wait = "barrier(CLK_LOCAL_MEM_FENCE);"
    steps = (f"tile[i] = x; {wait} if (n > {n}) {{ x += tile[i + {n % 16}]; {wait} }}" for n in range(count // 2))
    head = "kernel void k(global float *data, local float *tile, int n)"
    return f"{head} {{ int i = get_local_id(0); float x = data[i]; {' '.join(steps)} data[i] = x; }}\n"


SERIES: list[tuple[str, Callable[[int], str], int]] = [
    ("statements with branches", long_kernel, 100),
    ("statements in one block", straight_kernel, 200),
    ("kernels", many_kernels, 10),
    ("barriers", many_barriers, 20),
]


def build(compiler: str, source: str) -> tuple[float, float]:
    """The processor seconds and the peak MiB of one build."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cl")
        path.write_text(source)
        _, status, usage = os.wait4(subprocess.Popen([compiler, path], stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("the build failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(compiler: str) -> None:
    print(f"{'':26}{'count':>6}{'seconds':>9}{'MiB':>6}{'count':>8}{'seconds':>9}{'MiB':>6}{'growth':>8}")
    for name, generate, count in SERIES:
        (short, small), (long, large) = build(compiler, generate(count)), build(compiler, generate(10 * count))
        print(
            f"{name:26}{count:6}{short:9.2f}{small:6.0f}{10 * count:8}{long:9.2f}{large:6.0f}{long / short:8.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1])
