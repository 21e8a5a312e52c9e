"""Names and search, on a wall with three coloured patches."""

from dataclasses import replace

import numpy as np
import pytest

from sam3d import Editor, Sam3dError
from sam3d.naming import Name, Namer, default_names, instance_names, matching, model, weights
from sam3d.naming.crops import choose_views, crops
from sam3d.naming.features import InstanceFeatures
from sam3d.naming.vocabulary import expanded, read_names
from sam3d.progress import silent
from sam3d.scans.model import Depth
from tests.scenes import BY_HAND, wall_pipeline
from tests.support import unavailable

PATCHES = np.repeat([[0, 1, 2]], 12, axis=0).repeat(12, axis=1)
PHOTO = (np.eye(3) * 255).astype(np.uint8)[PATCHES]
COLORS = ["Red", "green", "blue"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def wall():
    """The scan and its result, whose instances 0, 1 and 2 are red, green and blue."""
    pipeline = wall_pipeline([PATCHES])
    frames = tuple(replace(frame, read_color=lambda: PHOTO) for frame in pipeline.scan.frames)
    return replace(pipeline.scan, frames=frames, up=(0, -1, 0)), pipeline.run(BY_HAND)


def test_each_instance_is_named_and_found_by_its_own_pixels(wall, no_siglip):
    namer, result = Namer(wall[0]), wall[1]
    assert namer.suggest(result, COLORS) == dict(enumerate(COLORS))
    assert namer.suggest(result, "blue, yellow")[2] == "blue"
    found = namer.search(result, "a GREEN thing")
    assert (found[0].instance, found[0].is_best) == (1, True)
    assert [m.is_best for m in found[1:]] == [False, False]
    with pytest.raises(Sam3dError, match="nothing to search for"):
        namer.search(result, " ")


def test_a_typed_name_wins(wall, no_siglip):
    namer, editor = Namer(wall[0]), Editor(wall[1])
    editor.name({0: "Green box"})
    names = instance_names(editor.result, namer.suggest(editor.result, COLORS))
    assert (names[0], names[1]) == (Name("Green box", False), Name("green", True))
    assert [match.instance for match in namer.search(editor.result, "green")] == [0, 1, 2]


def test_an_unchanged_instance_is_never_encoded_twice(wall, no_siglip, cache):
    namer, editor = Namer(wall[0]), Editor(wall[1])
    first = namer.features(editor.result)
    no_siglip.clear()
    editor.merge([1, 2])
    assert np.array_equal(namer.features(editor.result).vectors[0], first.vectors[0])
    assert no_siglip == [1]
    assert np.array_equal(Namer(wall[0]).features(wall[1]).vectors, first.vectors)
    assert no_siglip == [1]
    for path in cache.glob("fake-features/*/*"):
        path.write_bytes(path.read_bytes()[::-1])
    assert np.array_equal(Namer(wall[0]).features(wall[1]).vectors, first.vectors)


def test_what_no_frame_sees_gets_no_name(wall, no_siglip):
    scan, result = wall
    hiding = Depth(np.where(PATCHES == 1, 500, 1050).astype(np.uint16), 1000)
    namer = Namer(replace(scan, frames=(replace(scan.frames[0], read_depth=lambda: hiding),)))
    assert namer.suggest(result, COLORS) == {0: "Red", 2: "blue"}
    assert np.allclose(namer.features(result).sizes_m, 1.1)
    assert not len(namer.features_of(result.points, result.labels * 0 - 1).instances)


@pytest.mark.parametrize(("up", "row"), [((1, 0, 0), 0), ((-1, 0, 0), -1)])
def test_crops_are_upright(wall, up, row):
    """With +x up, the photo's right side, which is blue, belongs at the top."""
    frame, points = wall[0].frames[0], wall[1].points
    views = choose_views([frame], [points], silent)[0]
    ((_, picture),) = crops(frame, views, np.array(up))
    assert picture[row, 112].argmax() == 2


def test_size_decides_between_names_that_look_alike(no_siglip):
    sizes_m = np.array([(0.1, 0.1), (2, 0.8)])
    features = InstanceFeatures(np.array([4, 9]), np.zeros((2, 768)), sizes_m, np.array([50, 900]))
    assert matching.best_names(features, ["bed", "cup"], model.Siglip()) == {4: "cup", 9: "bed"}


@pytest.mark.parametrize(
    "content",
    [
        "chair\ntrash can\n",
        "\ufeffName\r\nchair\r\n\r\ntrash  can",
        "chair;trash can;",
        "My list\nclass;name;remarks\n0;chair;\n1;trash can;checked",
        '["chair", "trash can"]',
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "list").write_bytes(content.encode())
    assert read_names(str(tmp_path / "list")) == ("chair", "trash can")


def test_a_bad_list_is_refused_and_default_is_expanded():
    for text, cause in {" , ": "empty", "gone.txt": "Cannot read", "1,chair": "'1'"}.items():
        with pytest.raises(Sam3dError, match=cause):
            read_names(text)
    assert expanded(read_names("Default, CHAIR, tv/monitor")) == (*default_names(), "tv/monitor")


def test_the_download_states_its_size_first(monkeypatch, cache):
    def refuse(*arguments, **options):
        raise ConnectionError

    told = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(Sam3dError, match=r"Cannot download SigLIP 2 \(1.5 GB\).*siglip2"):
        model.Siglip(tell=told.append).query("chair")
    assert len(told) == 1 and "1.5 GB" in told[0]


def test_the_encoders_give_the_published_models_features():
    """The numbers are those of transformers 5.27 in float32."""
    try:
        weights.fetch_files(silent, print)
    except Sam3dError as error:
        unavailable(str(error))
    y, x = np.mgrid[:224, :224]
    disc = ((x - 100) ** 2 + (y - 120) ** 2 < 60**2)[..., None]
    picture = np.where(disc, (220, 30, 30), np.dstack([x, y, x * 0 + 200])).astype(np.uint8)
    siglip = model.Siglip("cpu")
    texts = siglip.texts(["Something to sit on", "a red disc", "Kühlschrank 椅子"])
    assert texts[:, 1] == pytest.approx([-0.0210, -0.0301, -0.0311], abs=1e-4)
    assert texts @ siglip.pictures([picture])[0] == pytest.approx(
        [0.0726, 0.1549, 0.0206], abs=2e-3
    )
