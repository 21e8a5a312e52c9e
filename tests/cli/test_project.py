import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sam3d import Anchor, Params, Pin, Pipeline, Sam3dError, ScanOptions, open_scan
from sam3d.masks import hardware
from sam3d.project import Project, is_project, masks_fingerprint, read_project, write_project
from sam3d.reproduce import run_command

VERSION_1 = Path(__file__).with_name("version1.sam3d.json")


@pytest.fixture
def saved(room, tmp_path):
    """A folder with a scan, its masks and a project, and the labels that they give."""
    scan = shutil.copytree(room, tmp_path / "work/données/room")
    masks = (scan / "true_masks").rename(tmp_path / "work/données/masks")
    pipeline = Pipeline(open_scan(scan, masks=masks, frames=":6"))
    params, pins = Params(delta=0.3), (Pin(kind="ignore-frame", anchors=[Anchor(frame="2")]),)
    fingerprint = masks_fingerprint(pipeline, params)
    project = Project(scan, pipeline.scan.options, params, pins, fingerprint, {"δ": [1.5, None]})
    write_project(tmp_path / "work/a.sam3d.json", project)
    return project, pipeline.run(params, pins).labels


def test_a_version_1_file_keeps_its_meaning():
    here = VERSION_1.resolve().parent
    project = read_project(VERSION_1)
    assert project == Project(
        here / "scans/office",
        ScanOptions(frames="::2", mesh=here.parent / "meshes/office.ply", model="vit_h"),
        Params(delta=0.4, voxel_size=0.03, ensemble=True),
        (Pin(kind="apart", anchors=[Anchor(frame="8", x=3, y=4), Anchor(frame="12", x=5, y=6)]),),
        "0123456789abcdef0123456789abcdef",
        {"anything": ["the viewer", "keeps"]},
    )
    assert project.missing() == [project.scan, project.options.mesh]


def test_a_moved_folder_gives_the_same_labels(sam3d, saved, tmp_path):
    assert read_project(tmp_path / "work/a.sam3d.json") == saved[0]
    moved = (tmp_path / "work").rename(tmp_path / "elsewhere") / "a.sam3d.json"
    assert str(tmp_path) not in moved.read_text()
    ran = sam3d("run", moved, "--out", tmp_path / "out")
    assert np.array_equal(np.load(tmp_path / "out/labels.npy"), saved[1])
    assert "changed" not in ran.err


def test_typed_values_override_a_projects_even_if_they_are_defaults(sam3d, saved, tmp_path):
    run = ("run", tmp_path / "work/a.sam3d.json", "--out", tmp_path / "out", "--json")
    summary = sam3d(*run, "--delta", 0.5, "--frames", ":4").json
    assert (summary["parameters"]["delta"], summary["frames"], summary["notes"]) == (0.5, 4, [])
    assert len(summary["pins"]) == 1


def test_changed_masks_get_a_notice_and_a_lost_scan_a_message(sam3d, saved, tmp_path):
    Image.new("L", (160, 120), 1).save(saved[0].options.masks / "1.png")
    run = ("run", tmp_path / "work/a.sam3d.json", "--out", tmp_path / "out")
    assert "masks have changed" in sam3d(*run).err
    shutil.rmtree(saved[0].scan)
    assert sam3d(*run).refused(str(saved[0].scan), "locate")


def test_the_command_names_a_project_only_while_it_is_exact(saved, tmp_path):
    project, path = saved[0], tmp_path / "work/a.sam3d.json"
    view = (project.scan, project.options, project.params, path)
    assert "a.sam3d.json" in run_command(*view, pins=project.pins)
    assert "a.sam3d.json" not in run_command(*view)


def test_inputs_follow_a_located_scan_if_they_moved_with_it(tmp_path):
    for folder in ("new/room/own", "new/masks", "old/truth", "new/truth"):
        (tmp_path / folder).mkdir(parents=True)
    old = {"mesh": "room/own", "masks": "masks", "truth": "truth", "segments": "lost"}
    options = ScanOptions(**{name: tmp_path / "old" / path for name, path in old.items()})
    project = Project(tmp_path / "old/room", options).relocated(tmp_path / "new/room")
    followed = {"mesh": tmp_path / "new/room/own", "masks": tmp_path / "new/masks"}
    assert project.options == options.changed(**followed)
    assert project.missing() == [tmp_path / "old/lost"]


def test_the_model_is_recorded_and_the_device_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "memory_bytes", lambda device: 1 << 40)
    write_project(tmp_path / "a.json", Project(tmp_path, ScanOptions(device="cuda")))
    assert read_project(tmp_path / "a.json").options == ScanOptions(model="vit_h")
    write_project(tmp_path / "a.json", Project(tmp_path, ScanOptions(model=f"{tmp_path}/w.pth")))
    assert json.loads((tmp_path / "a.json").read_text())["options"] == {"model": "w.pth"}
    assert read_project(tmp_path / "a.json").missing() == [tmp_path / "w.pth"]


def test_paths_lead_to_the_scan_from_a_linked_folder(tmp_path):
    (tmp_path / "deep/down").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep/down")
    write_project(tmp_path / "link/a.json", Project(tmp_path / "room"))
    assert read_project(tmp_path / "link/a.json").scan == tmp_path / "room"


def test_projects_are_told_by_name_or_by_marker(tmp_path):
    (tmp_path / "renamed.json").write_bytes(b"\xef\xbb\xbf" + VERSION_1.read_bytes())
    (tmp_path / "transforms.json").write_text('{"frames": []}')
    (tmp_path / "cut.sam3d.json").write_text('{"form')
    found = {path.name for path in (tmp_path, *tmp_path.iterdir()) if is_project(path)}
    assert found == {"renamed.json", "cut.sam3d.json"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3, "params": {"new": 1}}, "format 3.*Update"),
        ({"format": "other"}, "not a SAM3D project"),
        ({"version": "one"}, "version is not a number"),
        ({"scan": None}, "damaged: its scan"),
        ({"params": {"delta": -1}}, "damaged: delta"),
        ({"options": {"self": 1}}, "damaged"),
        ({"pins": [{"kind": "join", "anchors": [3]}]}, "damaged: anchors"),
    ],
)
def test_a_newer_or_damaged_project_is_refused(tmp_path, change, words):
    (tmp_path / "a.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(Sam3dError, match=words):
        read_project(tmp_path / "a.json")
