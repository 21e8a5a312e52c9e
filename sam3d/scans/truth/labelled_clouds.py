"""Instances in PLY files: ids, one colour per instance, or one file per instance."""

from pathlib import Path

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels, Points
from sam3d.common.point_clouds import nearest_neighbours
from sam3d.errors import Sam3dError
from sam3d.scans.mesh_formats.contents import color_bytes
from sam3d.scans.names import Folder
from sam3d.scans.surface import read_ply
from sam3d.scans.truth.predictions import Predictions, checked_ids

_LEAST_ALIKE = 0.7
"""The share of vertices with their nearest neighbour's colour, over which colours are labels."""
_SAME_PLACE_M = 1e-4
_REACH_SPACINGS, _MOST_REACH_M, _LEAST_ON_SCENE = 2, 0.3, 0.8


def read_labelled_ply(path: Path, scene: Points | None) -> Predictions:
    """A cloud with another number of points than `scene` is carried onto it."""
    vertices = read_ply(path).vertices
    if "instance" in vertices:
        labels, note = checked_ids(vertices["instance"], path), ""
    else:
        labels = _ids_of_colors(vertices, path)
        note = f"Each colour of {path.name} is an instance, and black is none."
    if scene is None or len(scene) == len(labels):
        return Predictions(labels, note=note)
    return carried_onto(scene, _positions(vertices, path), labels, path, note)


def carried_onto(
    scene: Points, points: Points, labels: Labels, path: Path, note: str = ""
) -> Predictions:
    """Each vertex takes the label of the nearest of `points`, which must lie on the scene."""
    from scipy.spatial import KDTree

    reach_m = min(_REACH_SPACINGS * max(_spacing_m(points), _spacing_m(scene)), _MOST_REACH_M)
    on_scene = np.isfinite(KDTree(scene).query(points, distance_upper_bound=reach_m)[0])
    if on_scene.mean() < _LEAST_ON_SCENE:
        raise Sam3dError(
            f"{path} is for {len(points):,} vertices, but the scene has {len(scene):,}, and they "
            "lie elsewhere. Give the mesh that it was made for, with --mesh."
        )
    nearest = KDTree(points).query(scene, distance_upper_bound=reach_m)[1]
    carried = f"Each vertex takes the nearest label of {path.name} within {reach_m:.2g} m."
    labels = np.append(labels, UNLABELLED)[nearest].astype(np.int32)
    return Predictions(labels, note=f"{note} {carried}".strip())


def read_instance_files(folder: Path, scene: Points | None) -> Predictions:
    """The export with one PLY per instance, whose points are vertices of `scene`."""
    from scipy.spatial import KDTree

    if scene is None:
        raise Sam3dError(f"{folder} holds parts of a mesh. Give that mesh with --mesh.")
    labels, tree = np.full(len(scene), UNLABELLED, np.int32), KDTree(scene)
    for file in Folder(folder).files("instance_*.ply"):
        vertices = read_ply(file).vertices
        found = tree.query_ball_point(_positions(vertices, file), _SAME_PLACE_M)
        if not all(found):
            raise Sam3dError(f"{file} is not a part of this scene. Give its mesh with --mesh.")
        ids = checked_ids(vertices.get("instance"), file)
        labels[np.concatenate(found)] = ids.repeat([len(near) for near in found])
    return Predictions(labels)


def _ids_of_colors(vertices: dict[str, Array], path: Path) -> Labels:
    """Ids count from 0, in the order of the colours' values."""
    if {"red", "green", "blue"} <= vertices.keys() and len(
        points := _positions(vertices, path)
    ) > 1:
        colors = color_bytes(np.column_stack([vertices[c] for c in ("red", "green", "blue")]))
        keys, ids = np.unique(colors @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True)
        alike = np.mean(ids == ids[nearest_neighbours(points, 1)[:, 0]])
        if len(keys) > 1 and alike >= _LEAST_ALIKE:
            return np.asarray(ids - (keys[0] == 0), np.int32)
    raise Sam3dError(
        f"{path} has no vertex property named instance, and is not coloured by instance. Give one "
        "id per vertex, or one colour per instance."
    )


def _positions(vertices: dict[str, Array], path: Path) -> Points:
    if {*"xyz"} <= vertices.keys():
        points = np.column_stack([vertices[axis] for axis in "xyz"]).astype(np.float64)
        if np.isfinite(points).all():
            return points
    raise Sam3dError(f"{path} lacks finite x, y and z for its vertices. Export it again.")


def _spacing_m(points: Points) -> float:
    if len(points) < 2:
        return 0
    gaps = points - points[nearest_neighbours(points, 1)[:, 0]]
    return float(np.median(np.linalg.norm(gaps, axis=1)))
