"""Other methods' results, written here as those methods write them."""

import os
import pickle
import zipfile

import numpy as np
import pytest
import torch

from sam3d.errors import Sam3dError
from sam3d.scans.truth.annotations import read_truth
from sam3d.scans.truth.label_files import read_predictions
from tests.scans.writers import save

IDS = [0, 0, 0, -1, 1, 1, 1]
MASKS = np.equal.outer([0, 1], IDS)
POINTS = np.array([0, 1, 3, 5.5, 8.5, 12, 16])[:, None] * [0.01, 0, 0]
RUNS = [{"length": 7, "counts": "1 2 3 1"}, {"length": 7, "counts": np.array([5, 3])}]


def colored_ply(path, points, colors):
    header = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz")
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    rows = (" ".join(map(str, [*p, *c])) for p, c in zip(points, colors, strict=True))
    return save(path, header + "end_header\n" + "\n".join(rows) + "\n")


@pytest.mark.parametrize(
    "content",
    [
        np.int16(IDS),
        torch.tensor([9, *IDS])[1:],
        MASKS.T.astype(np.float64),
        torch.tensor(MASKS).T,
        torch.tensor(MASKS * 0.8 + 0.1, dtype=torch.float16),
        {"ins": RUNS, "conf": [np.float32(0.5), np.float32(0.25)]},
        {"ins": torch.tensor(MASKS), "conf": torch.tensor([0.5, 0.25])},
        {"scene_id": "room", "instance_gt": np.array(IDS, ">f4")},
    ],
)
def test_what_torch_saves_is_read_without_it(tmp_path, content):
    torch.save(content, tmp_path / "a.pth")
    found = read_predictions(tmp_path / "a.pth")
    assert found.labels.tolist() == IDS
    has_confidence = isinstance(content, dict) and "conf" in content
    assert found.confidence == ({0: 0.5, 1: 0.25} if has_confidence else None)


def test_a_pth_runs_no_code(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with zipfile.ZipFile(tmp_path / "a.pth", "w") as archive:
        archive.writestr("a/data.pkl", pickle.dumps(Maker(), 2))
    with pytest.raises(Sam3dError, match="mkdir, which could run code"):
        read_predictions(tmp_path / "a.pth")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (np.array([{}], object), "damaged"),
        ({"weight": torch.zeros(3)}, "no entry with instances"),
        ({"ins": MASKS, "conf": [1]}, "one confidence for each"),
        ({"ins": [{"length": 7, "counts": "6 3"}]}, "damaged masks"),
        (POINTS * 100, "outside 0 to 1"),
    ],
)
def test_other_contents_are_explained(tmp_path, content, words):
    torch.save(content, tmp_path / "a.pth")
    with pytest.raises(Sam3dError, match=words):
        read_predictions(tmp_path / "a.pth")


def test_of_overlapping_masks_the_surest_has_the_vertex_and_all_are_kept(tmp_path):
    masks = np.array([[1, 1, 1, 0], [0, 0, 1, 1]], bool)
    np.savez(tmp_path / "a.npz", pred_masks=masks.T, pred_score=[0.9, 0.2])
    found = read_predictions(tmp_path / "a.npz", 4)
    assert found.labels.tolist() == [0, 0, 0, 1]
    assert found.overlapping[1].tolist() == [2, 3]
    assert read_predictions(save(tmp_path / "a.npy", masks)).labels.tolist() == [0, 0, 1, 1]


def test_scannets_format_is_read_from_its_list_or_its_folder(tmp_path):
    save(tmp_path / "pred mask/room_007.txt", "1\n1\n1\n0\n0\n0\n0\n")
    second = save(tmp_path / "pred mask/room_012.txt", "0.0\r\n0\r\n0\r\n0\r\n1\r\n1.0\r\n255")
    lines = "\ufeffpred mask/room_007.txt 5 0.75\r\npred mask\\room_012.txt 3 1e-1\r\n"
    listed = save(tmp_path / "room.txt", lines)
    for path in (listed, tmp_path):
        found = read_predictions(path, 7)
        assert found.labels.tolist() == [7, 7, 7, -1, 12, 12, 12]
        assert found.confidence == {7: 0.75, 12: 0.1}

    save(tmp_path / "other.txt", "../room_007.txt 5 1")
    second.write_text("1\n0\n")
    for name, words in (("", "several"), ("other.txt", "within"), ("room.txt", "for 2 vertices")):
        with pytest.raises(Sam3dError, match=words):
            read_predictions(tmp_path / name)


def test_each_colour_of_a_ply_is_an_instance_and_black_is_none(tmp_path):
    points = np.arange(40)[:, None] ** 1.1 * [0.01, 0, 0]
    colors = np.repeat([[9, 0, 200], [0, 0, 0], [9, 1, 0]], [15, 10, 15], axis=0)
    expected = np.repeat([0, -1, 1], [15, 10, 15])
    path = colored_ply(tmp_path / "a.ply", points, colors)
    truth = read_truth(path, 40)
    assert np.array_equal(truth.labels, expected)
    assert "Each colour of a.ply is an instance" in truth.protocol

    carried = read_predictions(path, np.r_[points, points + 0.001, [[9, 9, 9]]])
    assert carried.labels.tolist() == [*expected, *expected, -1]
    assert "nearest label" in carried.note
    with pytest.raises(Sam3dError, match="lie elsewhere"):
        read_predictions(path, points[1:] + 1)

    photo = np.random.default_rng(0).integers(100, 110, (40, 3))
    with pytest.raises(Sam3dError, match="not coloured by instance"):
        read_predictions(colored_ply(path, points, photo))
