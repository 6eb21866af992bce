"""Whatever a driver caches between builds must never show in their results."""

import os
import pathlib

import isolate
import pytest
import rawcl as cl
from rawcl import equal

CONSTANT = "kernel void k(global int *out) { *out = VALUE; }\n"


def test_edited_header_and_changed_define_are_noticed():
    device = cl.Device()
    for header, define in [(1, 10), (2, 10), (2, 20), (1, 10)]:
        cl.write_file("inc/setting.h", f"#define VALUE ({header} + DEFINE)\n")
        os.utime("inc/setting.h", (1e9, 1e9))  # same size and time stamp in every round
        options = f"-I {os.path.abspath('inc')} -D DEFINE={define}"
        equal(device.built('#include "setting.h"\n' + CONSTANT, options).run(), [header + define])


def build_and_run(count):
    device = cl.Device()
    for value in range(1, count + 1):
        equal(device.built(CONSTANT, f"-D VALUE={value}").run(), [value])


def test_processes_build_the_same_programs_at_once():
    for child in [isolate.Child(build_and_run, count=5) for _ in range(4)]:
        child.result()


@pytest.mark.beyond_spec
@pytest.mark.parametrize("state", ["cut-short", "cannot-be-created"])
def test_unusable_cache_costs_only_time(state):
    env = isolate.home("user")
    if state == "cut-short":
        isolate.Child(build_and_run, env=env, count=1).result()
        for path in pathlib.Path("user").rglob("*"):
            if path.is_file():
                os.truncate(path, path.stat().st_size // 2)
    else:
        cl.write_file("a-file", "")
        env["HOME"] = env["XDG_CACHE_HOME"] = os.path.abspath("a-file/below")
    isolate.Child(build_and_run, env=env, count=1).result()
