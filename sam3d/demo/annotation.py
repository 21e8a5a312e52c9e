"""The demo's mesh and ground truth, in ScanNet's files.

The mesh is fused from the noisy frames, so it has a real scan's rounded edges, holes and bridges.
The truth comes twice. ScanNet's annotators paint whole segments, so `NAME.aggregation.json` gives
each segment to the object that holds most of it; that loses whatever geometry cannot separate, such
as a poster, and flatters any method that uses the same segments. `NAME.exact.aggregation.json`
gives each vertex to its nearest true surface, and is the one to score with.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import open3d as o3d

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.demo.builder import Room
from sam3d.demo.config import scene_files
from sam3d.demo.ray_casting import RayCaster
from sam3d.demo.shapes import smoothed
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scans.model import Frame, Surface
from sam3d.scans.truth.annotations import write_segments
from sam3d.surface.fusion import fuse_surface
from sam3d.surface.overseg import over_segment

_RESOLUTION_M = 0.026
_SCANNET = Params()


@dataclass(frozen=True, eq=False)
class AnnotatedMesh:
    """A mesh fused from the frames, with each vertex's true object."""

    surface: Surface
    objects: Labels
    """(N,): each vertex's index into `classes`."""
    classes: tuple[str, ...]


def scan_room(
    frames: Sequence[Frame], room: Room, seen: Flags, offset: Array, progress: Progress
) -> AnnotatedMesh:
    """Fuse the frames, and give each vertex the object of the nearest true face.

    `seen`, shape (F,), limits this to the faces that a frame showed, so that a wall cannot show
    through its poster. `offset`, shape (3,), is the room's origin in the world.
    """
    fused = fuse_surface(frames, _RESOLUTION_M, progress=progress)
    # A real scan averages hundreds of frames; one smoothing pass stands in for them.
    points = np.ascontiguousarray(smoothed(fused.points, fused.faces))
    faces = room.faces[seen]
    nearest = RayCaster(room.points, faces).nearest_faces(points - offset)
    surface = Surface(points, fused.faces, fused.colors)
    return AnnotatedMesh(surface, room.objects[faces[nearest, 0]], room.classes)


def write_scene(folder: Path, rooms: Sequence[AnnotatedMesh]) -> None:
    scene, files = _joined(rooms), scene_files(folder.name)
    _write_mesh(folder / files.mesh, scene.surface)
    k, min_size = _SCANNET.segment_k, _SCANNET.segment_min_size
    segments = over_segment(scene.surface, k, min_size)
    for name, segments_name, ids in [
        (files.truth, files.segments, segments),
        (files.exact_truth, files.exact_segments, scene.objects),
    ]:
        write_segments(folder / segments_name, ids, k, min_size, folder.name)
        content = {
            "sceneId": folder.name,
            "segGroups": _groups(scene, ids),
            "segmentsFile": segments_name,
        }
        (folder / name).write_text(json.dumps(content), encoding="utf-8")


def _groups(scene: AnnotatedMesh, segments: Labels) -> list[dict[str, object]]:
    """Each object that holds over half of some segment. Other segments stay unannotated."""
    span = len(scene.classes)
    pairs, shared = np.unique(segments.astype(np.int64) * span + scene.objects, return_counts=True)
    assigned, objects = np.divmod(pairs[2 * shared > np.bincount(segments)[pairs // span]], span)
    return [
        {
            "id": index,
            "objectId": index,
            "segments": assigned[objects == object_id].tolist(),
            "label": scene.classes[object_id],
        }
        for index, object_id in enumerate(np.unique(objects))
    ]


def _joined(rooms: Sequence[AnnotatedMesh]) -> AnnotatedMesh:
    points: list[Array] = []
    faces, colors, objects = [], [], []
    classes: tuple[str, ...] = ()
    for room in rooms:
        faces.append(room.surface.faces + sum(len(part) for part in points))
        points.append(room.surface.points)
        colors.append(np.asarray(room.surface.colors))
        objects.append(room.objects + len(classes))
        classes += room.classes
    surface = Surface(np.concatenate(points), np.concatenate(faces), np.concatenate(colors))
    return AnnotatedMesh(surface, np.concatenate(objects), classes)


def _write_mesh(path: Path, surface: Surface) -> None:
    vectors = o3d.utility.Vector3dVector
    mesh = o3d.geometry.TriangleMesh(
        vectors(surface.points), o3d.utility.Vector3iVector(surface.faces)
    )
    mesh.vertex_colors = vectors(np.asarray(surface.colors) / 255)
    if not o3d.io.write_triangle_mesh(str(path), mesh):
        raise Sam3dError(f"Cannot write {path}. Free some space or choose another folder.")
