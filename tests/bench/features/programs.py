"""The ways to a program other than one source, each up to a first result. A size counts the kernel's statements."""

import itertools
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl
from features.rig import GROUP, Case, Rig, Trial, expect

STATEMENTS = (4, 400)
# Each program starts from a seed of its own, so that no cache knows it.
FIRST_SEED = 0x5EED0000
SEEDS = itertools.count(FIRST_SEED)
DECLARATION = "uint mix_up(uint x, global const uint *in)"

Maker = Callable[[], tuple[cl.Program, int]]  # gives a built program and its seed


def function(statements: int) -> str:
    steps = " ".join(f"x = (x ^ x >> {n % 13 + 1}) * 5 + in[{n % GROUP}];" for n in range(statements))
    return f"{DECLARATION} {{ {steps} return x; }}\n"


def caller(seed: int) -> str:
    return f"""{DECLARATION};
    kernel void k(global uint *out, global const uint *in) {{
        uint i = get_global_id(0); out[i] = mix_up(in[i] ^ {seed}u, in); }}"""


def from_spirv(rig: Rig, statements: int) -> Maker:
    Path("k.cl").write_text(function(statements) + caller(FIRST_SEED))
    subprocess.run("clang-22 --target=spirv64v1.2 -cl-std=CL1.2 -O0 -c k.cl -o k.spv".split(), check=True)
    words = np.fromfile("k.spv", np.uint32)

    def make() -> tuple[cl.Program, int]:
        seed = next(SEEDS)
        return cl.Program(rig.context, np.where(words == FIRST_SEED, np.uint32(seed), words).tobytes()).build(), seed

    return make


def from_objects(rig: Rig, statements: int) -> Maker:
    """Compiles a kernel and links it with a function that was compiled once."""
    library = cl.Program(rig.context, function(statements)).compile()

    def make() -> tuple[cl.Program, int]:
        seed = next(SEEDS)
        return cl.link_program(rig.context, [cl.Program(rig.context, caller(seed)).compile(), library]), seed

    return make


def from_binary(rig: Rig, statements: int) -> Maker:
    binaries = cl.Program(rig.context, function(statements) + caller(FIRST_SEED)).build().binaries
    return lambda: (cl.Program(rig.context, [rig.device], binaries).build(), FIRST_SEED)


def first_result(way: Callable[[Rig, int], Maker], rig: Rig, statements: int) -> Trial:
    data = rig.random_bytes(4 * GROUP).view(np.uint32)
    make, buffers, seeds = way(rig, statements), [rig.buffer(np.zeros_like(data)), rig.buffer(data)], []

    def run() -> None:
        program, seed = make()
        seeds.append(seed)
        kernel = cl.Kernel(program, "k")
        for index, buffer in enumerate(buffers):
            kernel.set_arg(index, buffer)
        rig.launch(kernel, GROUP)
        rig.queue.finish()

    def check() -> None:
        x = data ^ np.uint32(seeds[-1])
        for n in range(statements):
            x = (x ^ x >> (n % 13 + 1)) * 5 + data[n % GROUP]
        expect(rig.read(buffers[0], data.dtype), x)

    return Trial(run, check)


FAMILIES = {
    "program": [
        Case("spirv", partial(first_result, from_spirv), STATEMENTS, "cl_khr_il_program"),
        Case("link", partial(first_result, from_objects), STATEMENTS),
        Case("binary", partial(first_result, from_binary), STATEMENTS),
    ]
}
