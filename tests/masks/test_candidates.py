import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate
from torchvision.ops import nms

from benchmarks.mask_agreement import mask_agreement
from sam3d.masks.candidates import Candidates
from sam3d.masks.inference.logits_to_rle import encode_masks, plan_resize
from sam3d.params import SamThresholds
from tests.masks.pictures import rectangles


def test_a_pixel_takes_its_best_mask_and_hidden_masks_take_no_label():
    candidates = rectangles(
        (2, 5), (0.99, 1, (1, 0, 2, 1)), (0.95, 1, (1, 0, 1, 0)), (0.9, 1, (0, 0, 3, 0))
    )
    assert candidates.flatten().tolist() == [[1, 0, 0, 1, -1], [-1, 0, 0, -1, -1]]
    assert candidates.mask(1).tolist() == [[0, 1, 0, 0, 0], [0, 0, 0, 0, 0]]


def test_no_candidates_leave_every_pixel_unlabelled():
    assert rectangles((1, 2)).select(SamThresholds()).flatten().tolist() == [[-1, -1]]


def test_iou_must_exceed_its_threshold_and_stability_may_equal_its_own():
    candidates = rectangles(
        (1, 9), (0.9, 0.95, (0, 0, 1, 0)), (0.9, 0.94, (3, 0, 4, 0)), (0.88, 1, (6, 0, 7, 0))
    )
    assert candidates.select(SamThresholds()).boxes_xyxy[:, 0].tolist() == [0]


def test_a_mask_that_fails_the_thresholds_suppresses_nothing():
    candidates = rectangles((9, 9), (0.99, 0.9, (0, 0, 8, 8)), (0.9, 1, (0, 0, 8, 7)))
    assert candidates.select(SamThresholds()).boxes_xyxy.tolist() == [[0, 0, 8, 7]]
    assert candidates.select(SamThresholds(stability=0.8)).boxes_xyxy.tolist() == [[0, 0, 8, 8]]


@pytest.mark.parametrize("limit", [0.33, 0.71, 1.0])
def test_duplicates_are_dropped_as_torchvision_drops_them(limit):
    boxes = np.sort(np.random.default_rng(0).integers(0, 30, (300, 2, 2)), axis=1).reshape(-1, 4)
    scores = np.linspace(1, 0.9, len(boxes))
    candidates = rectangles((30, 30), *zip(scores, scores * 0 + 1, boxes, strict=True))
    expected = nms(torch.tensor(boxes).double(), torch.tensor(scores), limit).numpy()
    kept = candidates.select(SamThresholds(box_nms=limit))
    assert np.array_equal(kept.boxes_xyxy, boxes[expected])


@pytest.mark.parametrize(
    ("shape", "unpadded"),
    [
        ((360, 540), (683, 1024)),
        ((1296, 968), (1024, 765)),
        ((40, 40), (1024, 1024)),
        ((3, 2000), (2, 1024)),
    ],
)
def test_tracing_gives_the_mask_that_two_resizes_give(shape, unpadded):
    coarse = torch.randn(1, 1, 9, 9, generator=torch.Generator().manual_seed(1)) * 12
    coarse[..., 0, 4] = 12
    logits = interpolate(coarse, (256, 256), mode="bicubic")
    full = interpolate(logits, (1024, 1024), mode="bilinear")[..., : unpadded[0], : unpadded[1]]
    full = interpolate(full, shape, mode="bilinear")[0, 0].numpy()
    rows, columns = map(plan_resize, unpadded, shape)
    crop = logits[0, 0, : 4 * rows.patches, : 4 * columns.patches].contiguous().numpy()

    (traced,) = encode_masks([(crop, 0.9), (crop * 0 - 5, 0.9)], rows, columns, 0)

    mask = Candidates(shape, None, None, None, [traced.packed]).mask(0)
    clear = np.abs(full) > 1e-3
    assert np.array_equal(mask[clear], full[clear] > 0)
    assert traced.stability == pytest.approx((full > 1).sum() / (full > -1).sum(), abs=1e-4)
    y, x = np.nonzero(mask)
    assert traced.box_xyxy.tolist() == [x.min(), y.min(), x.max(), y.max()]
    assert encode_masks([(crop, 0.9)], rows, columns, traced.stability + 1e-3) == []


def test_agreement_weighs_each_reference_mask_by_its_area():
    reference = np.array([[0, 0, 0, 0, 1, -1]])
    assert mask_agreement(reference, np.array([[5, 5, 5, -1, -1, -1]])) == pytest.approx(3 / 5)
    assert mask_agreement(reference, np.full((1, 6), -1)) == 0
