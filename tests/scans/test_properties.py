"""However a file is mangled, its reader gives a sound result or our own error."""

import json
import os
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sam3d.errors import Sam3dError
from sam3d.scans import open_scan
from sam3d.scans.check import check_scan
from sam3d.scans.names import safe_names
from sam3d.scans.surface import read_surface
from sam3d.scans.text import split_fields
from sam3d.scans.truth.annotations import read_labels, read_truth
from tests.scans.test_surface import write_ply
from tests.scans.writers import LAYOUTS, plain, save, tiny

seeded = settings(
    max_examples=int(os.environ.get("SAM3D_EXAMPLES", 40)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
WORDS = [
    b"nan",
    b"-inf",
    b"1e999",
    b"1e300",
    b"-1",
    b"0",
    b"9" * 30,
    b"\n",
    b" ",
    b",",
    b"#",
    b"\xff" * 4,
]
edits = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.sampled_from([0, 1, 2, 4, 8, 40, 10**6]),
        st.sampled_from(WORDS) | st.binary(max_size=4),
        st.booleans(),
    ),
    min_size=1,
    max_size=3,
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=6,
)


@contextmanager
def replaced(path, content):
    original = path.read_bytes()
    try:
        with suppress(Sam3dError):
            yield save(path, content)
    finally:
        save(path, original)


def mangled(path, changes):
    content = path.read_bytes()
    for place, removed, inserted, overwrite in changes:
        start = int(place * len(content))
        content = (
            content[:start]
            + inserted
            + content[start + (len(inserted) if overwrite else removed) :]
        )
    return replaced(path, content)


def slots(value):
    """Every (container, key) within a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


def assert_sound(scan):
    for frame in scan.frames:
        rotation, camera = frame.camera_to_world[:3, :3], frame.depth_intrinsics
        assert np.isfinite(frame.camera_to_world).all()
        # A focal length that was made negative mirrors the pose.
        assert abs(abs(np.linalg.det(rotation)) - 1) < 0.1
        assert np.isfinite([camera.fx, camera.fy, camera.cx, camera.cy]).all()
        assert frame.read_depth().values.shape == (camera.height, camera.width)
        assert frame.read_color().shape[2] == 3
    assert 0 <= (check_scan(scan).agreement or 0) <= 1


@pytest.mark.parametrize(
    ("layout", "file"),
    [
        ("scannet", "pose/1.txt"),
        ("scannet", "intrinsic/intrinsic_depth.txt"),
        ("scannet", "depth/1.png"),
        ("scannet", "color/1.jpg"),
        ("sens", "scene.sens"),
        ("tum", "rgb.txt"),
        ("tum", "groundtruth.txt"),
        ("replica", "room0/traj.txt"),
        ("redwood", "trajectory.log"),
        ("stray-scanner", "odometry.csv"),
        ("stray-scanner", "rgb.mp4"),
        ("plain", "poses.txt"),
    ],
)
def test_a_mangled_scan(tmp_path, layout, file):
    path = LAYOUTS[layout](tmp_path, tiny(2))

    @seeded
    @given(edits)
    def check(changes):
        with mangled(tmp_path / file, changes):
            assert_sound(open_scan(path))

    check()


@pytest.mark.parametrize("suffix", [".npy", ".tiff"])
def test_mangled_float_depth(tmp_path, suffix):
    plain(tmp_path, tiny(2).changed(depths=np.ones((2, 3, 4), np.float32)), depth_suffix=suffix)

    @seeded
    @given(edits)
    def check(changes):
        with mangled(tmp_path / f"depth/0000{suffix}", changes):
            assert_sound(open_scan(tmp_path))

    check()


@pytest.mark.parametrize(
    ("layout", "file"),
    [("nerfstudio", "transforms.json"), ("replica", "cam_params.json"), ("redwood", "camera.json")],
)
def test_any_value_in_a_scans_json(tmp_path, layout, file):
    path = LAYOUTS[layout](tmp_path, tiny(1))

    @seeded
    @given(st.data(), json_values)
    def check(data, value):
        content = json.loads((tmp_path / file).read_text())
        container, key = slots(content)[data.draw(st.integers(0, len(slots(content)) - 1))]
        container[key] = value
        with replaced(tmp_path / file, json.dumps(content)):
            assert_sound(open_scan(path))

    check()


@seeded
@given(st.sampled_from(["text.ply", "binary.ply", "a.obj"]), edits)
def test_a_mangled_mesh(tmp_path, name, changes):
    write_ply(tmp_path / "text.ply", [[0, 1, 2], [0, 1, 2, 3]], text=True)
    write_ply(tmp_path / "binary.ply", [[0, 1, 2], [0, 2, 3]])
    save(tmp_path / "a.obj", "v 0 0 0 1 0 0\nv 1 0 0 1 0 0\nv 0 1 0 1 0 0\nf 1/1 2/1 3/1\n")
    with mangled(tmp_path / name, changes) as path:
        surface = read_surface(path)
        assert np.isfinite(surface.points[surface.faces]).all()


@seeded
@given(json_values, json_values, json_values)
def test_any_value_in_annotations(tmp_path, label, members, indices):
    for segments, group in (([1, 2], {"label": label, "segments": members}), (indices, label)):
        save(tmp_path / "a.segs.json", json.dumps({"segIndices": segments}))
        path = save(tmp_path / "a.aggregation.json", json.dumps({"segGroups": [group]}))
        with suppress(Sam3dError):
            assert set(read_truth(path, 2).labels) <= {-1, 0}


@seeded
@given(st.sampled_from(["a.npy", "a.txt"]), edits)
def test_mangled_labels(tmp_path, name, changes):
    with mangled(save(tmp_path / name, np.arange(5)), changes) as path:
        assert read_labels(path, 5).shape == (5,)


@seeded
@given(
    st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([" ", "\t", ",", ", ", ";"])
)
def test_written_numbers_are_read_back_exactly(numbers, separator):
    assert list(map(float, split_fields(separator.join(map(repr, numbers))))) == numbers


@seeded
@given(st.lists(st.text("aA./\\:é _1", max_size=4)))
def test_frame_names_are_unique_and_stay_within_a_folder(names):
    safe = safe_names(names)
    assert len({name.lower() for name in safe}) == len(names)
    assert not any(set(name) & set("/\\:") or name.startswith(".") for name in safe)
