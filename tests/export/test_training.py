"""The exports for training, read back as their consumers read them."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from plyfile import PlyData

from sam3d import Editor, Pipeline, open_scan
from sam3d.export import EXPORTS, ExportJob
from sam3d.progress import silent
from sam3d.scans.surface import read_surface


@pytest.fixture(scope="module")
def job(room):
    """Instance 3 is typed over a suggestion, 7 is model-labelled, and 20 has no name."""
    pipeline = Pipeline(open_scan(room, frames=":2"), room / "true_masks")
    result = pipeline.run()
    labels = np.resize(np.array([3, 7, 20, -1], np.int32), len(result.points))
    assert len(result.masks) > 20
    editor = Editor(replace(result, transferred=labels))
    editor.name({3: "Büro\\ stuhl"})
    suggested = {3: "lamp", 7: "couch"}
    return ExportJob.of(pipeline, editor.result, suggested=suggested, name_list=["lamp", "couch"])


@pytest.fixture
def export(job, tmp_path):
    def write(name):
        path = tmp_path / f"{name}{EXPORTS[name].suffix}"
        EXPORTS[name].write(path, job, silent)
        return path

    return write


def names_in(path):
    rows = csv.DictReader(path.read_text("utf-8").splitlines())
    return [(row["instance"], row["name"], row["class"], row["name_source"]) for row in rows]


NAMES = [
    ("3", "Büro\\ stuhl", "2", "typed"),
    ("7", "couch", "1", "model-labelled"),
    ("20", *[""] * 3),
]


def test_the_ply_has_true_colours_instances_and_classes(export, job):
    ply = PlyData.read(export("training"))
    vertices, count = ply["vertex"], len(job.labels)
    assert np.array_equal(vertices["green"], job.result.scene.surface.colors[:, 1])
    assert np.array_equal(vertices["instance"], np.resize([3, 7, 20, -1], count))
    assert np.array_equal(vertices["class"], np.resize([2, 1, -1, -1], count))
    assert np.array_equal(vertices["model_labelled"], np.resize([0, 1, 0, 0], count))
    assert ply.comments == ['class 1 "couch"', r'class 2 "B\u00fcro\\ stuhl"']


def test_pointcepts_folder_opens_again(export, job):
    folder = export("pointcept")
    cloud, surface = read_surface(folder), job.result.scene.surface
    assert np.allclose(cloud.points, surface.points) and np.array_equal(
        cloud.colors, surface.colors
    )
    assert np.median(np.linalg.norm(np.load(folder / "normal.npy"), axis=1)) == pytest.approx(1)
    assert np.load(folder / "segment.npy")[:4].tolist() == [2, 1, -1, -1]
    assert np.array_equal(np.load(folder / "instance.npy"), job.labels)
    assert names_in(folder / "names.csv") == NAMES
    assert (folder / "classes.csv").read_text("utf-8").splitlines()[1:3] == ["0,lamp", "1,couch"]


@pytest.mark.filterwarnings("ignore:__array_wrap__")  # OpenMask3D multiplies them by an array
def test_the_mask_matrices_are_indexed_as_their_readers_do(export, job):
    import torch

    masks = torch.load(export("openmask3d") / "room_masks.pt", weights_only=True)
    assert masks.shape == (len(job.labels), 3)
    visible = np.arange(len(job.labels)) < 8
    assert np.arange(len(visible))[(masks[:, 1] * visible) > 0].tolist() == [1, 5]
    folder = export("open3dis")
    proposals = torch.load(folder / "room.pth", weights_only=True)
    assert torch.equal(proposals["ins"], masks.T) and proposals["conf"] == [1, 1, 1]
    assert names_in(folder / "room.csv") == NAMES


def test_tables_and_scannets_format_have_the_names(export):
    assert names_in(export("instances") / "instances.csv") == NAMES
    folder = export("scannet")
    assert names_in(folder / "room.csv") == NAMES
    lines = (folder / "room.txt").read_text().splitlines()
    assert [line.split()[1] for line in lines] == ["1", "6", "1"]
