"""No output replaces an input."""

import shutil

import pytest

from sam3d import Pipeline, Sam3dError, open_scan
from sam3d.export import EXPORTS, ExportJob
from sam3d.export.inputs import protect_file
from sam3d.progress import silent
from tests.cli.support import contents


@pytest.fixture
def copy(room, tmp_path):
    return shutil.copytree(room, tmp_path / "room")


def test_every_file_that_a_scan_reads_is_protected_under_any_name(copy, tmp_path):
    scan = open_scan(copy, frames=":2", masks=copy / "true_masks")
    (tmp_path / "link").symlink_to(copy / "depth")
    images = ("depth/0.png", "depth/9.png", "color/9.jpg", "true_masks/9.png", "../link/3.png")
    for path in (*(copy / name for name in images), scan.mesh, scan.segments, scan.truth):
        with pytest.raises(Sam3dError, match="is an input"):
            protect_file(path, scan)
    for earlier_figure in (copy / "figure.png", tmp_path / "0.png"):
        earlier_figure.touch()
        protect_file(earlier_figure, scan)


@pytest.mark.parametrize("name", [name for name in EXPORTS if not EXPORTS[name].is_folder])
def test_no_export_replaces_the_mesh(copy, name):
    pipeline, before = Pipeline(open_scan(copy, frames=":2"), copy / "true_masks"), contents(copy)
    with pytest.raises(Sam3dError, match="is an input"):
        EXPORTS[name].write(pipeline.scan.mesh, ExportJob.of(pipeline, pipeline.run()), silent)
    assert contents(copy) == before


def test_an_earlier_export_that_became_the_masks_is_not_rewritten(room, tmp_path):
    def export(masks):
        pipeline = Pipeline(open_scan(room, frames=":2"), masks)
        EXPORTS["frames"].write(tmp_path, ExportJob.of(pipeline, pipeline.run()), silent)

    export(room / "true_masks")
    with pytest.raises(Sam3dError, match="labels is an input"):
        export(tmp_path / "labels")


def test_overseg_replaces_only_segments_that_no_truth_is_drawn_on(sam3d, copy):
    mesh, before = open_scan(copy, frames=":1").mesh, contents(copy)
    annotations = list(copy.glob("*.json"))
    assert sum(path.name.endswith(".segs.json") for path in annotations) == 2
    for path in annotations:
        assert sam3d("overseg", mesh, "--out", path).refused(path.name)
    assert contents(copy) == before
    for k in (0.01, 0.1):
        assert sam3d("overseg", mesh, "--out", copy / "my.segs.json", "--segment-k", k).status == 0
