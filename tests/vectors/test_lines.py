"""Simplifying, joining and ordering lines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from ctlgan_hub.vectors.joining import joined
from ctlgan_hub.vectors.lines import Lines, outlines
from ctlgan_hub.vectors.route import routed

seeded = settings(max_examples=40, deadline=None, derandomize=True)
steps = st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=2, max_size=30)
walks = st.lists(steps.map(lambda x: np.cumsum(x, 0, float)), max_size=8)


def points_of(lines):
    return sorted(tuple(point) for line in lines for point in line.tolist())


@seeded
@given(walks, st.floats(0.1, 3), st.booleans())
def test_a_simplified_line_keeps_its_ends_and_stays_near(lines, tolerance, curved):
    simple, controls = Lines.of(lines).simplified(tolerance, curved)
    t = np.linspace(0, 1, 2000)[:, None, None]
    for line, kept, control in zip(lines, simple.each(), Lines(controls, simple.bounds).each(), strict=True):
        curve = (1 - t) ** 2 * kept[:-1] + 2 * t * (1 - t) * control[:-1] + t**2 * kept[1:]
        assert (kept[[0, -1]] == line[[0, -1]]).all()
        assert KDTree(curve.reshape(-1, 2)).query(line)[0].max() <= tolerance + 0.02


@seeded
@given(walks, st.floats(0, 4))
def test_joining_and_routing_draw_each_point_once(lines, gap):
    assert points_of(joined(Lines.of(lines), gap + 1).each()) == points_of(lines) == points_of(routed(lines, gap))


def test_shuffled_rules_are_drawn_as_one_zigzag():
    rules = [np.array([[0.0, y], [50, y]]) for y in np.random.default_rng(0).permutation(40)]
    assert Lines.of(routed(rules, 1)).lengths().tolist() == [40 * 50 + 39]


def test_an_outline_encloses_its_shape():
    disc = np.hypot(*(np.indices((64, 64)) - 30)) < 20
    assert outlines(disc.astype(float), 0.5).areas() == pytest.approx([disc.sum()], rel=0.01)
