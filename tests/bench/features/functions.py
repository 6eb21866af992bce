"""Built-in functions: mathematics, those of work-groups and sub-groups, and atomics. A size counts work-items."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from features.rig import GROUP, Case, Rig, Trial, expect
from spec import Array

ITEMS = (1 << 16,)
HEAD = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n"
TYPES = {"half": np.float16, "float": np.float32, "double": np.float64, "uint": np.uint32, "long": np.int64}

# An expression of x and y, which lie between 0.1 and 8, and the same for numpy.
MATH: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    "divide": ("x / y", np.divide),
    "fma": ("fma(x, y, x)", lambda x, y: x * y + x),
    "rsqrt": ("rsqrt(x)", lambda x, _: x**-0.5),
    "cbrt": ("cbrt(x)", lambda x, _: np.cbrt(x)),
    "hypot": ("hypot(x, y)", np.hypot),
    "fmod": ("fmod(x, y)", np.fmod),
    "exp": ("exp(x)", lambda x, _: np.exp(x)),
    "log": ("log(x)", lambda x, _: np.log(x)),
    "log1p": ("log1p(x)", lambda x, _: np.log1p(x)),
    "pow": ("pow(x, y / 2)", lambda x, y: x ** (y / 2)),
    "sin": ("sin(x)", lambda x, _: np.sin(x)),
    "tan": ("tan(x)", lambda x, _: np.tan(x)),
    "acos": ("acos(x / 8)", lambda x, _: np.arccos(x / 8)),
    "atan2": ("atan2(x, y)", np.arctan2),
    "tanh": ("tanh(x)", lambda x, _: np.tanh(x)),
    "asinh": ("asinh(x)", lambda x, _: np.arcsinh(x)),
    "erf": ("erf(x / 2)", lambda x, _: np.vectorize(math.erf)(x / 2)),
    "tgamma": ("tgamma(x)", lambda x, _: np.vectorize(math.gamma)(x)),
    "lgamma": ("lgamma(x)", lambda x, _: np.vectorize(math.lgamma)(x)),
}
# An expression of x, and the same for an array with a row for each group.
FOLDS: dict[str, tuple[str, Callable[[Array], Array]]] = {
    "reduce_add": ("{}_reduce_add(x)", lambda x: x.sum(axis=1, keepdims=True)),
    "reduce_max": ("{}_reduce_max(x)", lambda x: x.max(axis=1, keepdims=True)),
    "scan": ("{}_scan_inclusive_add(x)", lambda x: x.cumsum(axis=1)),
    "broadcast": ("{}_broadcast(x, 0)", lambda x: x[:, :1]),
    "any": ("{}_any(x == 0) != 0", lambda x: (x == 0).any(axis=1, keepdims=True)),
}
SHUFFLE = "sub_group_shuffle(x, get_sub_group_size() - 1 - get_sub_group_local_id())"
BALLOT = "sub_group_ballot_bit_count(sub_group_ballot(x & 1))"
# Each leaves in `out[x]` the number of times that x occurs: the type, the statement, and what it needs.
COUNTERS: dict[str, tuple[str, str, str | None]] = {
    "add": ("uint", "atomic_inc(out + x);", None),
    "add_64": ("long", "atom_add(out + x, 1);", "cl_khr_int64_base_atomics"),
    "fetch_add": ("uint", "atomic_fetch_add((global atomic_uint *)out + x, 1);", "__opencl_c_atomic_order_seq_cst"),
    "exchange_loop": ("uint", "uint old; do old = out[x]; while (atomic_cmpxchg(out + x, old, old + 1) != old);", None),
    "add_float": ("float", "atomic_fetch_add((global atomic_float *)out + x, 1.0f);", "cl_ext_float_atomics"),
    "add_local": (
        "uint",
        f"""local uint own[{GROUP}]; uint id = get_local_id(0); own[id] = 0; barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(own + x); barrier(CLK_LOCAL_MEM_FENCE); if (own[id]) atomic_add(out + id, own[id]);""",
        None,
    ),
}


def mapping(rig: Rig, element: str, expression: str, x: Array, y: Array) -> tuple[cl.Kernel, cl.Buffer]:
    """A kernel that works the expression out for each x and y, and its output."""
    source = f"""{HEAD}kernel void k(global {element} *out, global const {element} *xs, global const {element} *ys) {{
        size_t i = get_global_id(0); {element} x = xs[i], y = ys[i]; out[i] = {expression}; }}"""
    buffers = [rig.buffer(each) for each in (np.zeros_like(x), x, y)]
    return rig.kernel(source, *buffers), buffers[0]


def mathematics(element: str, name: str, rig: Rig, items: int) -> Trial:
    expression, reference = MATH[name]
    x, y = rig.rng.uniform(0.1, 8, (2, items)).astype(TYPES[element])
    kernel, out = mapping(rig, element, expression, x, y)
    want, tolerance = reference(x.astype(float), y.astype(float)), 16 * float(np.finfo(x.dtype).eps)
    return Trial(partial(rig.launch, kernel, items), lambda: expect(rig.read(out, x.dtype), want, tolerance))


def collective(element: str, expression: str, reference: Callable[[Array], Array], rig: Rig, items: int) -> Trial:
    x = rig.rng.integers(0, 100, items).astype(TYPES[element])
    kernel, out = mapping(rig, element, expression, x, x)
    size: Any = GROUP
    if "sub_group" in expression:
        size = kernel.get_sub_group_info(rig.device, cl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE, (GROUP,))
    want = reference(x.reshape(-1, size))
    return Trial(partial(rig.launch, kernel, items), lambda: expect(rig.read(out, x.dtype).reshape(-1, size), want))


def counter(name: str, places: int, rig: Rig, items: int) -> Trial:
    element, statement, _ = COUNTERS[name]
    x, zeros = rig.rng.integers(0, places, items, np.uint32), np.zeros(GROUP, TYPES[element])
    place = "xs[get_global_id(0)]" if places > 1 else "0"
    source = f"kernel void k(volatile global {element} *out, global const uint *xs) {{ uint x = {place}; {statement} }}"
    out = rig.buffer(zeros)
    kernel = rig.kernel(source, out, rig.buffer(x))

    def run() -> None:
        cl.enqueue_copy(rig.queue, out, zeros)
        rig.launch(kernel, items)

    return Trial(run, lambda: expect(rig.read(out, zeros.dtype), np.bincount(x, minlength=GROUP)))


def folds(scope: str, needs: str) -> list[Case]:
    return [
        Case(f"{name}_{element}", partial(collective, element, expression.format(scope), reference), ITEMS, needs)
        for name, (expression, reference) in FOLDS.items()
        for element in (("uint", "float", "long") if name in ("reduce_add", "scan") else ("uint",))
    ]


def odd_count(x: Array) -> Array:
    return (x & 1).sum(axis=1, keepdims=True)


FAMILIES = {
    "work_group": folds("work_group", "__opencl_c_work_group_collective_functions"),
    "sub_group": [
        *folds("sub_group", "__opencl_c_subgroups"),
        Case("shuffle", partial(collective, "uint", SHUFFLE, np.fliplr), ITEMS, "cl_khr_subgroup_shuffle"),
        Case("ballot", partial(collective, "uint", BALLOT, odd_count), ITEMS, "cl_khr_subgroup_ballot"),
    ],
    "atomic": [
        Case(f"{name}_{spread}", partial(counter, name, places), ITEMS, needs)
        for name, (_, _, needs) in COUNTERS.items()
        for spread, places in (("one_place", 1), ("scattered", GROUP))
    ],
    **{
        element: [Case(name, partial(mathematics, element, name), ITEMS, needs) for name in MATH]
        for element, needs in (("half", "cl_khr_fp16"), ("float", None), ("double", "cl_khr_fp64"))
    },
}
