"""Real ViT-B against `segment_anything`'s own code and its stored output."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.mask_agreement import mask_agreement
from sam3d.errors import Cancelled, Sam3dError
from sam3d.masks import hardware
from sam3d.masks.inference.decoder import Decoder
from sam3d.masks.inference.encoder import Encoder
from sam3d.masks.inference.network import load_network
from sam3d.masks.models import choose_model
from sam3d.masks.sam import SamMasks
from sam3d.masks.weights import fetch_weights
from sam3d.params import SamThresholds
from sam3d.progress import silent
from tests.masks.pictures import frame_of
from tests.support import unavailable

DEFAULT = SamThresholds()


@pytest.fixture(scope="module")
def weights():
    try:
        return fetch_weights("vit_b", silent)
    except Sam3dError as error:
        unavailable(str(error))


@pytest.fixture(scope="module")
def embedding(weights):
    """Of a portrait picture: two boxes on a dark ground."""
    image = np.full((1024, 632, 3), 60, np.uint8)
    image[600:800, 50:400, 0] = image[:100, 200:500, 2] = 240
    with torch.inference_mode():
        return Encoder(load_network(weights), torch.float32)(image, lambda: None)


def agreement_with_stock(data, precision, name):
    frame = frame_of(np.asarray(Image.open(data / "office" / "color" / f"{name}.jpg")))
    stock = np.asarray(Image.open(data / "office_stock_sam" / f"office_{name}.png"), np.int32) - 1
    source = SamMasks(choose_model("vit_b", "cpu", precision))
    source.prepare([frame], DEFAULT)
    return mask_agreement(stock, source.read(frame, DEFAULT)), source.candidates(frame, DEFAULT)


def test_float32_gives_the_stock_generators_masks_and_scores(weights, data):
    agreement, candidates = agreement_with_stock(data, "float32", 96)
    assert agreement >= 0.98
    with np.load(data / "office_stock_sam" / "office_96.npz") as stock:
        assert candidates.predicted_iou == pytest.approx(stock["predicted_iou"], abs=1e-4)
        for index, mask in enumerate(stock["masks"]):
            assert np.sum(candidates.mask(index) != mask) <= 5


@pytest.mark.skipif(not hardware.has_bfloat16(), reason="emulated bfloat16 takes too long")
def test_bfloat16_agrees_with_the_stock_generator(weights, data):
    scores = [agreement_with_stock(data, "bfloat16", name)[0] for name in (96, 200, 340)]
    assert np.mean(scores) >= 0.93


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)])
@torch.inference_mode()
def test_the_decoder_gives_sams_logits_for_a_portrait_image(weights, embedding, dtype, tolerance):
    sam = load_network(weights)
    grid = embedding.patches.permute(2, 0, 1)[None]
    points = torch.tensor([[[100.0, 700.0]], [[300.0, 20.0]], [[5.0, 5.0]]])
    sparse, dense = sam.prompt_encoder((points, torch.ones(3, 1)), None, None)
    position = sam.prompt_encoder.get_dense_pe()
    logits, predicted_iou = sam.mask_decoder(grid, position, sparse, dense, True)
    wanted = torch.tensor([[1, 0, 1], [0, 0, 0], [0, 1, 0]], dtype=torch.bool)
    expected = logits[wanted][:, :, :160]

    decoder = Decoder(sam, embedding, dtype)
    decoded = decoder(sparse)

    assert (decoded.predicted_iou - predicted_iou).abs().max() < tolerance
    assert (decoder.logits(decoded, wanted) - expected).norm() < tolerance * expected.norm()


def test_an_official_pth_file_loads_and_can_be_cancelled_within_a_frame(weights, tmp_path):
    path = tmp_path / "renamed.pth"
    official = load_network(weights).state_dict()
    torch.save(official, path)
    loaded = load_network(path).state_dict()
    assert all(torch.equal(loaded[name], value) for name, value in official.items())
    with pytest.raises(Sam3dError, match="holds vit_b, not vit_h"):
        load_network(path, "vit_h")

    def cancel(task, done, total):
        if task == "Computing masks":
            raise Cancelled

    source, frame = SamMasks(choose_model(str(path))), frame_of(np.zeros((4, 4, 3), np.uint8))
    with pytest.raises(Cancelled):
        source.prepare([frame], DEFAULT, cancel)
    assert source.missing([frame], DEFAULT) == [frame]


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_that_holds_code_is_refused_unrun(tmp_path):
    torch.save({"model": Toucher(tmp_path / "ran")}, tmp_path / "sam.pth")
    with pytest.raises(Sam3dError, match=r"sam\.pth .*not the plain weights"):
        load_network(tmp_path / "sam.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["sam.pth", "sam.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"PK\x03\x04cut short"])
def test_a_file_that_is_not_weights_is_explained(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Sam3dError, match=f"{name} is damaged"):
        load_network(tmp_path / name)


def test_a_file_of_vit_weights_refuses_another_input_size(weights):
    source = SamMasks(choose_model(str(weights), "cpu", input_size=512))
    with pytest.raises(Sam3dError, match="Use --input-size 1024"):
        source.prepare([frame_of(np.zeros((4, 4, 3), np.uint8))], DEFAULT)


def test_a_device_that_is_not_there_is_explained():
    source = SamMasks(choose_model("vit_b", "cuda:99"))
    with pytest.raises(Sam3dError, match=r"cuda:99.*--device cpu"):
        source.prepare([frame_of(np.zeros((4, 4, 3), np.uint8))], DEFAULT)
