import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from sam3d.errors import Sam3dError
from sam3d.masks.imported import MaskFolder
from sam3d.scans import ScanOptions, open_scan
from sam3d.scans.images.files import ImageFile
from tests.scans.writers import save, save_masks, scannet, seven_scenes, tiny


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return open_scan(scannet(tmp_path_factory.mktemp("scan"), tiny(3)))


def read(folder, frame):
    labels = MaskFolder(folder).read(frame)
    assert labels.dtype == np.int32
    return labels.tolist()


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("1.png", np.uint8([[0, 1, 255]])),
        ("000001.PNG", np.uint16([[0, 1, 255]])),
        ("mask_01.tiff", np.uint16([[0, 1, 255]])),
        ("1.npy", np.int64([[0, 1, 255]])),
        ("1.png", np.uint8([[0, 1, 255]])[..., None].repeat(3, axis=2)),
    ],
)
def test_zero_is_unlabelled_in_any_form_and_padding(tmp_path, scan, name, image):
    save(tmp_path / name, image)
    assert read(tmp_path, scan.frames[1]) == [[-1, 0, 254]]


def test_a_palette_png_gives_ids_not_colours(tmp_path, scan):
    image = Image.fromarray(np.uint8([[0, 2, 1]]))
    image.putpalette([9, 9, 9, 255, 0, 0, 0, 255, 0])
    image.save(tmp_path / "0.png")
    assert read(tmp_path, scan.frames[0]) == [[-1, 1, 0]]


def islands(unlabelled, first_id, dtype):
    """Four masks, with unlabelled pixels between them."""
    image = np.full((20, 20), unlabelled, dtype)
    for i, (row, column) in enumerate([(2, 2), (2, 12), (12, 2), (12, 12)]):
        image[row : row + 6, column : column + 6] = first_id + i
    return image


@pytest.mark.parametrize(
    ("unlabelled", "first_id", "dtype"),
    [(0, 1, np.uint8), (65535, 0, np.uint16), (255, 0, np.uint8), (255, 0, np.uint16)],
)
def test_the_value_between_the_masks_is_unlabelled(tmp_path, scan, unlabelled, first_id, dtype):
    save_masks(tmp_path, "01", [islands(unlabelled, first_id, dtype), np.full((20, 20), 0, dtype)])
    source = MaskFolder(tmp_path)
    assert read(tmp_path, scan.frames[0]) == islands(-1, 0, np.int32).tolist()
    assert read(tmp_path, scan.frames[1])[0][0] == (0 if unlabelled else -1)
    assert source.describe()["unlabelled"] == str(unlabelled)
    assert (f"{unlabelled} is taken as unlabelled" in source.note) == bool(unlabelled)


@pytest.mark.parametrize("stray", [255, 65535])
def test_a_stray_pixel_does_not_change_what_is_unlabelled(tmp_path, scan, stray):
    images = [islands(0, 1, np.uint16) for _ in range(2)]
    images[1][0, 0] = stray
    save_masks(tmp_path, "01", images)
    assert read(tmp_path, scan.frames[0]) == islands(-1, 0, np.int32).tolist()
    assert "0 is taken as unlabelled" in MaskFolder(tmp_path).note


def test_the_white_of_a_binary_mask_is_a_mask(tmp_path, scan):
    save(tmp_path / "0.png", np.uint8(255) * (islands(0, 1, np.uint8) > 0))
    labels = read(tmp_path, scan.frames[0])
    assert (labels[0][0], labels[3][3]) == (-1, 254)


def test_the_options_name_the_unlabelled_value_the_turn_and_the_offset(tmp_path, scan):
    save_masks(tmp_path, "12", [np.uint8([[7], [0]]), np.uint8([[1], [7]])])
    source = MaskFolder(
        tmp_path, ScanOptions(mask_unlabelled=7, mask_turn="clockwise", mask_offset=1)
    )
    assert [source.read(frame).tolist() for frame in scan.frames[:2]] == [[[0, -1]], [[-1, 1]]]


def test_large_ids_keep_their_order(tmp_path, scan):
    save(tmp_path / "0.npy", np.int64([[0, 2**40, 70000]]))
    assert read(tmp_path, scan.frames[0]) == [[-1, 1, 0]]


def test_each_image_is_decoded_once(tmp_path, scan, monkeypatch):
    decoded, values = [], ImageFile.values
    monkeypatch.setattr(ImageFile, "values", lambda f: decoded.append(f.path.name) or values(f))
    save_masks(tmp_path, "012", tiny(3).masks)
    source = pickle.loads(pickle.dumps(MaskFolder(tmp_path)))
    for frame in open_scan(scan.path, masks=tmp_path).frames:
        source.read(frame)
    assert sorted(decoded) == ["0.png", "1.png", "2.png"]


def test_sequences_keep_their_own_masks(tmp_path):
    root = seven_scenes(tmp_path / "scan", tiny())
    save(tmp_path / "masks/seq-02/frame-000001.png", np.uint8([[5]]))
    (frame,) = open_scan(root, masks=tmp_path / "masks").frames
    assert (frame.name, read(tmp_path / "masks", frame)) == ("seq-02_frame-000001", [[4]])


def test_the_fingerprint_follows_contents_not_places(tmp_path, scan):
    first = save_masks(tmp_path / "a", "012", tiny(3).masks)
    second = shutil.copytree(first, tmp_path / "b")

    def same(frames):
        return MaskFolder(first).fingerprint(frames) == MaskFolder(second).fingerprint(frames)

    assert same(scan.frames)
    save(second / "2.png", np.uint8([[3]]))
    assert (same(scan.frames), same(scan.frames[:2])) == (False, True)


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("0.png", np.uint8([[[255, 0, 0], [0, 0, 255]]]), "colour-coded"),
        ("0.jpg", np.uint8([[0, 1]]), "JPEG does not keep ids"),
        ("0.npy", np.float32([[0.25, 1]]), "fractions"),
        ("notes.md", "", "no label images"),
    ],
)
def test_pictures_that_are_not_ids_are_refused(tmp_path, scan, name, image, message):
    save(tmp_path / name, image)
    with pytest.raises(Sam3dError, match=message):
        MaskFolder(tmp_path)
    with pytest.raises(Sam3dError, match=message):
        open_scan(scan.path, masks=tmp_path)


def test_previews_beside_the_masks_are_ignored_and_an_absent_mask_is_named(tmp_path, scan):
    save(tmp_path / "00.png", np.uint8([[2]]))
    save(tmp_path / "00_preview.png", np.uint8([[[255, 0, 0]]]))
    assert read(tmp_path, scan.frames[0]) == [[1]]
    with pytest.raises(Sam3dError, match="no masks for frame 1"):
        read(tmp_path, scan.frames[1])
