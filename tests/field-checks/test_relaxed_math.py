"""Arguments outside the range in which the cheaper functions promise an accuracy."""

import numpy as np
import pytest
from kit import run

pytestmark = pytest.mark.beyond_spec


def apply(expression, values, options="-cl-fast-relaxed-math"):
    text = "kernel void k(global float *data) { float x = data[get_global_id(0)]; data[get_global_id(0)] = %s; }"
    return run(text % expression, len(values), None, np.array(values, np.float32), options=options)


def test_relaxed_sine_of_a_large_angle_stays_within_one():
    got = apply("sin(x)", np.geomspace(1e3, 1e12, 256))
    assert np.all(np.abs(got) <= 1.01), np.abs(got).max()


def test_relaxed_gated_activation_of_large_negative_inputs():
    got = apply("x / (1 + exp(-x))", [-120, -95, -89, -20, 0, 20, 89, 120] * 4)
    assert np.allclose(got, [0, 0, 0, 0, 0, 20, 89, 120] * 4, atol=1e-3), got


def test_relaxed_ray_parallel_to_a_slab():
    text = """
    kernel void k(global float *hit, global const float4 *directions) {
        float3 inverse = 1 / directions[get_global_id(0)].xyz;
        float3 low = ((float3)(-1, -1, 2)) * inverse, high = ((float3)(1, 1, 3)) * inverse;
        float3 enter = fmin(low, high), leave = fmax(low, high);
        float first = max(max(enter.x, enter.y), enter.z), last = min(min(leave.x, leave.y), leave.z);
        hit[get_global_id(0)] = first <= last ? first : -1;
    }"""
    directions = np.array([[0, 0, 1, 0], [0.1, 0, 1, 0], [1, 0, 0, 0], [0.1, 0.1, 1, 0]] * 8, np.float32)
    got = run(text, 32, None, np.zeros(32, np.float32), directions, options="-cl-fast-relaxed-math")
    assert np.allclose(got, [2, 2, -1, 2] * 8, atol=1e-3), got
