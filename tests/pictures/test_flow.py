import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from ctlgan_hub.pictures import flow
from ctlgan_hub.pictures.flow import carried, flowed
from ctlgan_hub.pictures.geometry import SAME, places

SEEDS = st.integers(0, 2**31)


def scattered(seed, most):
    """Nine points, and where they go."""
    start = 0.6 * places(torch.eye(2, 3), (3, 3)).flatten(1, 2)
    return start, start + most * (2 * torch.rand(1, 9, 2, generator=torch.Generator().manual_seed(seed)) - 1)


@given(SEEDS)
def test_points_arrive_and_far_places_stay(seed):
    start, end = scattered(seed, 0.15)
    torch.testing.assert_close(carried(start, start, end, 0.2), end, atol=2e-3, rtol=0)
    torch.testing.assert_close(carried(start + 5, start, end, 0.2), start + 5, atol=1e-4, rtol=0)


@given(SEEDS)
def test_the_plane_is_never_folded(seed):
    grid = places(torch.eye(2, 3), (48, 48))
    moved = carried(grid.flatten(1, 2), *scattered(seed, 0.15), 0.2).view_as(grid)[0]
    assert torch.stack([moved.diff(dim=1)[:-1], moved.diff(dim=0)[:, :-1]], 2).det().min() > 0


def test_an_exported_graph_finds_the_same_flow(monkeypatch):
    start, end = scattered(0, 0.15)
    solved = carried(start / 2, start, end, 0.2)
    monkeypatch.setattr(torch.compiler, "is_exporting", lambda: True)
    torch.testing.assert_close(carried(start / 2, start, end, 0.2), solved)


def slope():
    return torch.arange(0, 256, 2, dtype=torch.uint8)[:, None].expand(1, 40, 128, 3).contiguous()


@given(st.floats(-1, 1))
def test_an_edge_is_never_smeared_or_mirrored(shift):
    offsets = torch.tensor([shift, 0]).view(1, 2, 1, 1).expand(1, 2, 4, 4)
    row = flowed(slope(), offsets, SAME)[0, 20, :, 0].int()
    assert row.diff().min() >= 1 and row[0] <= 1 and row[-1] >= 253


@given(x=st.floats(-4, 4), scale=st.floats(1.5, 8))
def test_only_the_frame_moves_and_strips_leave_no_seam(x, scale):
    offsets, to_frame = torch.zeros(1, 2, 8, 8), np.array([[scale, 0, -x * scale], [0, scale, 0]])
    offsets[:, :, 2:6, 2:6] = 0.2
    whole = flowed(slope(), offsets, to_frame)
    outside = (places(torch.tensor(to_frame), (128, 40)).abs() > 1).any(3)
    assert whole[outside].equal(slope()[outside])
    most, flow._AT_ONCE = flow._AT_ONCE, 300
    try:
        assert (flowed(slope(), offsets, to_frame).int() - whole).abs().max() <= 1
    finally:
        flow._AT_ONCE = most
