"""Real SAM 2.1 tiny against `transformers`' model, at a size whose windows need padding."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from PIL import Image

from benchmarks.stock_sam2 import StockSam2, best_ious
from sam3d.errors import Sam3dError
from sam3d.masks import hardware
from sam3d.masks.inference.int8 import Int8Linear
from sam3d.masks.inference.network import load_network
from sam3d.masks.models import choose_model
from sam3d.masks.prompts import prompt_points
from sam3d.masks.sam import SamMasks
from sam3d.masks.weights import PUBLISHED, fetch_weights
from sam3d.params import SamThresholds
from sam3d.progress import silent
from tests.masks.pictures import frame_of
from tests.support import unavailable

TINY, SIZE, PROMPTS = "sam2.1_tiny", 320, 8
EVERY_MASK = SamThresholds(0, 0, 1)
needs_int8 = pytest.mark.skipif(not hardware.has_int8(), reason="int8 needs an x86 processor")
needs_bfloat16 = pytest.mark.skipif(not hardware.has_bfloat16(), reason="no bfloat16 in hardware")


@pytest.fixture(scope="module")
def weights():
    try:
        return fetch_weights(TINY, silent)
    except Sam3dError as error:
        unavailable(str(error))


@pytest.fixture(scope="module")
def frames(data):
    """A landscape picture that is scaled down, and a portrait one that is scaled up."""
    image = np.asarray(Image.open(data / "office" / "color" / "96.jpg"))
    return [frame_of(image), frame_of(image[100:401, 200:397])]


@pytest.fixture(scope="module")
def stock(weights, frames):
    model = StockSam2(Path(hf_hub_download(PUBLISHED[TINY].repository, "config.json")).parent, SIZE)
    return [model(frame.read_color(), prompt_points(PROMPTS)) for frame in frames]


def candidates(model, precision, frames):
    source = SamMasks(choose_model(model, "cpu", precision, input_size=SIZE, prompts=PROMPTS))
    source.prepare(frames, SamThresholds())
    return [source.candidates(frame, EVERY_MASK) for frame in frames]


def assert_same(ours, masks, scores):
    assert ours.predicted_iou == pytest.approx(np.sort(scores)[::-1], abs=1e-4)
    assert best_ious(masks, ours).min() > 0.995


def test_float32_gives_all_of_the_stock_models_masks_and_scores(frames, stock):
    for ours, expected in zip(candidates(TINY, "float32", frames), stock, strict=True):
        assert_same(ours, *expected)


@pytest.mark.parametrize(
    ("precision", "least"),
    [
        pytest.param("bfloat16", 0.96, marks=needs_bfloat16),
        pytest.param("int8", 0.9, marks=needs_int8),
    ],
)
def test_lower_precisions_agree_with_the_stock_model(frames, stock, precision, least):
    for ours, (masks, _) in zip(candidates(TINY, precision, frames), stock, strict=True):
        assert best_ious(masks, ours).mean() > least


def test_a_checkpoint_in_the_official_layout_gives_the_same_masks(weights, frames, stock, tmp_path):
    official = {"memory_attention.norm.weight": torch.ones(256)}
    for name, value in load_network(weights).state_dict().items():
        name = name.replace("mlp.lin1", "mlp.layers.0").replace("mlp.lin2", "mlp.layers.1")
        official[re.sub("^(?=prompt_encoder|mask_decoder)", "sam_", name)] = value
    torch.save({"model": official}, path := tmp_path / "tuned.pt")
    assert_same(*candidates(str(path), "float32", frames[1:]), *stock[1])
    with pytest.raises(Sam3dError, match=r"holds sam2\.1_tiny, not sam2\.1_small"):
        load_network(path, "sam2.1_small")


@needs_int8
@torch.inference_mode()
def test_int8_serves_tokens_of_any_scale_and_sign():
    torch.manual_seed(0)
    linear = torch.nn.Linear(96, 40).requires_grad_(False)
    x = torch.randn(5, 96) * torch.tensor([1e-3, 1, 1e3, 1, 0])[:, None]
    x[3] = -x[3].abs() - 2
    error = (Int8Linear(linear)(x) - linear(x)).norm(dim=1)
    assert (error < 0.02 * linear(x).norm(dim=1)).all()


def test_prompts_nest_and_end_in_sams_own_grid():
    from segment_anything.utils.amg import build_point_grid

    assert prompt_points(1024) == pytest.approx(build_point_grid(32))
    fewer, more = ({*map(tuple, prompt_points(count))} for count in (64, 140))
    assert len(more) == 140 and fewer < more
    assert {(int(8 * x), int(8 * y)) for x, y in fewer} == {*np.ndindex(8, 8)}
