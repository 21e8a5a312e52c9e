"""Each export, read back by another library."""

import csv
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData

from sam3d import Params, Pipeline, Sam3dError, open_scan
from sam3d.common.storage import write_table
from sam3d.errors import Cancelled
from sam3d.export import EXPORTS, ExportJob
from sam3d.export.clouds import write_ply
from sam3d.export.files import OutputFolder
from sam3d.export.instances import upright_box
from sam3d.merging.tree import Site
from sam3d.progress import silent
from sam3d.scans.model import Depth
from sam3d.surface.scene import Scene
from tests.cli.support import contents
from tests.support import agreement


@pytest.fixture(scope="module")
def pipeline(room):
    return Pipeline(open_scan(room, frames=":5"), room / "true_masks")


@pytest.fixture(scope="module")
def job(pipeline):
    return ExportJob.of(pipeline, pipeline.run())


@pytest.fixture(scope="module")
def refined(pipeline):
    return ExportJob.of(pipeline, pipeline.run(Params(refine=True)))


@pytest.fixture
def export(tmp_path):
    def write(name, job, progress=silent):
        path = tmp_path / f"{name}{EXPORTS[name].suffix}"
        EXPORTS[name].write(path, job, progress)
        assert path.is_dir() == EXPORTS[name].is_folder
        return path

    return write


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def columns(vertices, *names):
    return np.column_stack([vertices[name] for name in names])


def relabelled(job, labels):
    return replace(job, result=replace(job.result, transferred=labels.astype(np.int32)))


def test_the_scene_keeps_its_vertices_and_faces(export, job):
    import open3d as o3d

    path, surface = export("scene", job), job.result.scene.surface
    mesh = o3d.io.read_triangle_mesh(str(path))
    assert np.array_equal(mesh.vertices, surface.points.astype(np.float32))
    assert np.array_equal(mesh.triangles, surface.faces)
    assert np.array_equal(np.rint(np.asarray(mesh.vertex_colors) * 255), job.colors)
    cloud = o3d.t.io.read_point_cloud(str(path))
    assert np.array_equal(cloud.point["instance"].numpy().ravel(), job.result.labels)
    with pytest.raises(Sam3dError, match="is an input"):
        EXPORTS["scene"].write(job.scan.mesh, job, silent)


def test_far_points_keep_their_millimetres(tmp_path):
    points = np.array([[1e6 + 0.001, 0, 0]])
    write_ply(tmp_path / "a.ply", points, np.zeros((1, 3), np.uint8), np.array([-1]))
    assert np.array_equal(columns(PlyData.read(tmp_path / "a.ply")["vertex"], *"xyz"), points)


def test_a_nodes_cloud_is_that_nodes(export, job):
    levels = job.result.tree.levels
    for site, node in [(None, levels[-1][0]), (Site(1, 1), levels[1][1])]:
        vertices = PlyData.read(export("node", replace(job, site=site)))["vertex"]
        assert np.allclose(columns(vertices, *"xyz"), node.points, atol=1e-6)
        assert np.array_equal(vertices["instance"], node.labels)
        pairs = np.unique(columns(vertices, "instance", "red", "green", "blue"), axis=0)
        assert len(pairs) == len(np.unique(node.labels))


def test_each_instance_has_a_file_and_a_box_that_holds_it(export, refined):
    folder, result = export("instances", refined), refined.result
    rows, floats = rows_of(folder / "instances.csv"), result.points.astype(np.float32)
    assert [int(row["instance"]) for row in rows] == np.unique(
        result.labels[result.labels >= 0]
    ).tolist()
    for row in rows[:25]:
        own, faces = result.labels == int(row["instance"]), result.scene.surface.faces
        ply = PlyData.read(folder / row["file"], known_list_len={"face": {"vertex_indices": 3}})
        points = columns(ply["vertex"], *"xyz")
        assert np.array_equal(points, floats[own])
        if len(whole := faces[own[faces].all(axis=1)]):
            assert np.array_equal(points[ply["face"]["vertex_indices"]], floats[whole])
        assert int(row["vertices"]) == own.sum()
        assert float(row["confidence"]) == pytest.approx(
            result.confidence[int(row["instance"])], abs=1e-6
        )
        center, size, *axes = np.array([*row.values()][6:21], float).reshape(5, 3)
        assert np.allclose(
            np.abs((points - center) @ np.transpose(axes)).max(0), size / 2, atol=1e-4
        )


@pytest.mark.parametrize("degrees", [0, 30, 100])
def test_a_turned_box_far_away_is_found(degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    axes = np.array([[c, 0, s], [s, 0, -c], [0, 1, 0]])
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * (2, 1, 3) @ axes + 1e6
    box = upright_box(corners, axes[2])
    assert np.allclose([box.size, box.center - 1e6], [(2, 1, 3), (0, 0, 0)], atol=1e-5)
    assert np.allclose(np.abs(box.axes @ axes.T), np.eye(3), atol=1e-5)
    assert np.linalg.det(box.axes) == pytest.approx(1)
    assert upright_box(corners[:1], axes[2]).size.tolist() == [0, 0, 0]


def test_scannets_format_rebuilds_the_labels_and_scenes_share_a_folder(export, job, tmp_path):
    few = relabelled(job, np.where(job.labels >= 0, job.labels % 3 * 10, -1))
    export("scannet", replace(few, scan=replace(job.scan, path=tmp_path / "a b.sens")))
    folder = export("scannet", few)
    for scene in ("room", "a_b"):
        labels = np.full(len(job.labels), -1)
        for number, line in enumerate((folder / f"{scene}.txt").read_text().splitlines()):
            file, kind, confidence = line.split(" ")
            assert (int(kind), float(confidence)) == (1, 1)
            labels[np.loadtxt(folder / file, int) == 1] = number * 10
        assert np.array_equal(labels, few.labels)


def test_torch_reads_the_authors_format(export, job):
    import torch

    path = export("pth", relabelled(job, np.array([40000, -1, 7, 40000])))
    with torch.serialization.safe_globals([np.array]):
        labels = torch.load(path, weights_only=True)
    assert (type(labels), labels.dtype, labels.tolist()) == (np.ndarray, np.int16, [1, -1, 0, 1])


def test_decisions_are_listed_with_their_arithmetic(export, pipeline, refined):
    result = pipeline.run(Params(ensemble=True))
    rows = rows_of(export("decisions", ExportJob.of(pipeline, result)))
    assert len(rows) == sum(len(node.decisions) for node in [*result.tree.merges, result.ensemble])
    for row in rows:
        ratio = int(row["overlap"]) / min(int(row["source_size"]), int(row["target_size"]))
        assert float(row["ratio"]) == ratio
        assert (row["merged"] == "1") == (row["outcome"] == "joined")
        assert ratio > 0.5 or row["merged"] == "0"
    assert rows[0]["source_name"].startswith("1#")
    assert rows[-1]["level"] == "4"

    last = [row for row in rows_of(export("decisions", refined)) if row["level"] == "4"]
    affinity = refined.result.refinement.decisions.affinity
    assert [float(row["affinity"]) for row in last] == affinity.tolist()


@pytest.mark.parametrize("as_cloud", [False, True])
def test_true_labels_drawn_into_frames_are_the_true_masks(export, job, room, as_cloud):
    """The masks were traced from the room's own shapes, so they have its occlusions."""
    segments = json.loads((room / "room.exact.segs.json").read_text())["segIndices"]
    job = relabelled(job, np.array(segments) + 70000)
    if as_cloud:
        cloud = replace(job.result.scene.surface, faces=np.zeros((0, 3), np.int32))
        job = replace(job, result=replace(job.result, scene=Scene(job.scan, cloud)))
    folder = export("frames", job)
    table = {int(row["value"]): int(row["instance"]) for row in rows_of(folder / "values.csv")}
    assert sorted(table.values()) == np.unique(job.labels).tolist()
    for frame in job.scan.frames:
        drawn = np.asarray(Image.open(folder / f"labels/{frame.name}.png"))
        true = np.asarray(Image.open(room / f"true_masks/{frame.name}.png"))
        assert np.mean(drawn > 0) > 0.8
        assert agreement(drawn[drawn > 0].astype(int), true[drawn > 0].astype(int)) > 0.9
        assert Image.open(folder / f"overlays/{frame.name}.jpg").size == (160, 120)


def test_something_that_the_mesh_lacks_hides_it(export, job):
    depth = np.zeros((120, 160), np.uint16)
    depth[:, :80] = 100
    frame = replace(job.scan.frames[0], read_depth=lambda: Depth(depth, 1000))
    job = replace(relabelled(job, job.labels * 0 + 6), scan=replace(job.scan, frames=(frame,)))
    drawn = np.asarray(Image.open(export("frames", job) / "labels/0.png"))
    assert not drawn[:, :80].any()
    assert np.mean(drawn[:, 80:] == 7) > 0.9


@pytest.mark.parametrize("name", EXPORTS)
def test_a_scene_with_no_instance_is_exported(export, job, name):
    path = export(name, relabelled(job, job.labels * 0 - 1))
    assert not path.is_dir() or not [*path.glob("*.ply"), *path.glob("predicted_masks/*")]


def test_a_used_folder_loses_our_stale_files_and_no_others(export, job):
    def cancel(task, done, total):
        raise Cancelled

    folder = export("instances", relabelled(job, job.labels % 3))
    (folder / "instance_00009.ply").write_text("mine")
    before = contents(folder)
    with pytest.raises(Cancelled):
        export("instances", job, cancel)
    with pytest.raises(Sam3dError, match=r"instance_00009\.ply exists"):
        export("instances", relabelled(job, job.labels * 0 + 9))
    assert contents(folder) == before
    export("instances", relabelled(job, job.labels * 0))
    assert sorted(path.stem[-1] for path in folder.glob("*.ply")) == ["0", "9"]


def test_an_edited_list_removes_nothing_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine").write_text("mine")
    listed = {"../mine": 4, str(tmp_path / "mine"): 4}
    (tmp_path / "out/.sam3d-run.json").write_text(json.dumps(listed))
    with OutputFolder(tmp_path / "out", "run").rewritten():
        pass
    assert (tmp_path / "mine").exists()


def test_names_never_become_formulas(tmp_path):
    write_table(tmp_path / "a.csv", ["name", "x"], [["=1+1", -2], ["a,δ", None]])
    assert rows_of(tmp_path / "a.csv") == [{"name": "'=1+1", "x": "-2"}, {"name": "a,δ", "x": ""}]


def test_scannets_format_skips_what_the_benchmark_ignores_and_checks_space(
    export, job, monkeypatch
):
    job = relabelled(job, np.repeat([4, 5, -1], [99, 100, 801]))
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1999))
    with pytest.raises(Sam3dError, match="disk space"):
        export("scannet", job)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2000))
    masks = export("scannet", job) / "predicted_masks"
    assert [path.name for path in masks.iterdir()] == ["room_00005.txt"]
