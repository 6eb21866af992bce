"""Applications store program binaries on disk and hand them back later, sometimes damaged."""

import random

import isolate
import pytest
import rawcl as cl
from rawcl import equal, lib, ok

SOURCE = """
kernel void k(global int *out) { out[get_global_id(0)] = 9; }
kernel void k_1(global int *out) {
    local int shared[16];
    size_t me = get_local_id(0), last = get_local_size(0) - 1;
    shared[me] = (int)get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[last - me];
}
"""


def load_and_run(binary):
    program = cl.Device().loaded(binary)
    ok(program.build())
    equal(program.kernel_names(), ["k", "k_1"])
    equal(program.run("k", items=2), [9, 9])
    for group in (3, 16):
        want = [base + group - 1 - me for base in range(0, 48, group) for me in range(group)]
        equal(program.run("k_1", items=48, group=group), want)


def test_binary_runs_in_another_process_with_an_empty_cache():
    binary = cl.Device().built(SOURCE).binary()
    isolate.Child(load_and_run, env=isolate.home("elsewhere"), binary=binary).result()


def offer(damaged):
    """Each binary is refused with the specified code, or is accepted without a crash."""
    device = cl.Device()
    for binary in damaged:
        program, code, status = device.load(binary)
        if code != cl.SUCCESS:
            equal((program, code, status), (None, cl.INVALID_BINARY, cl.INVALID_BINARY))
            continue
        code = program.build()
        assert code in (cl.SUCCESS, cl.INVALID_BINARY, cl.BUILD_PROGRAM_FAILURE), code
        if code == cl.SUCCESS:
            program.kernel_names()
        ok(lib.clReleaseProgram(program.handle))


@pytest.mark.parametrize("damage", ["foreign", "truncated", "bit-flipped"])
def test_damaged_binary_never_crashes(damage):
    good, rng = cl.Device().built(SOURCE).binary(), random.Random(1)
    places = list(range(1, 64, 3)) + [rng.randrange(1, len(good)) for _ in range(40)]
    if damage == "foreign":
        damaged = [b"plain text, not a program\n" * 8, bytes(256), rng.randbytes(4096)]
    elif damage == "truncated":
        damaged = [good[:place] for place in places]
    else:
        damaged = [good[:p] + bytes([good[p] ^ 1 << rng.randrange(8)]) + good[p + 1 :] for p in places]
    isolate.Child(offer, env=isolate.home("elsewhere"), damaged=damaged).result()
