"""The 2D masks and the points that a selection stands for, and where to see them from."""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Points
from sam3d.explain.why import SMALL_VOXELS, deciding_masks
from sam3d_viewer.state.panes.merge_views import SIDES
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera, Vector
from sam3d_viewer.viewport.content import Marker
from sam3d_viewer.viewport.framing import core, sample

_OUTLIER_MARGIN = 1.2  # a mask picks up points through glass or past an edge
_LEAST_AGREEMENT = 0.4
"""Under this length of their mean direction, the frames look all round."""
_RAISE = 0.35
_LEAST_DISTANCE_VOXELS = 60
_NODE_FILL, _PART_FILL = 0.85, 0.6


class Sight(NamedTuple):
    """Points to frame, and the mean direction of the frames that saw them."""

    points: Points
    normals: Array | None
    forward: Array
    fill: float
    least_distance_m: float

    def camera(self, current: Camera, up: Vector, aspect: float) -> Camera:
        """From behind those frames and a little above, or if they look all round, from above."""
        if (agreement := np.linalg.norm(self.forward)) < _LEAST_AGREEMENT:
            turned = current.fit(self.points, up, aspect, self.normals)
        else:
            turned = current.facing(self.forward / agreement - _RAISE * np.array(up), np.array(up))
        framed = turned.frame(self.points, aspect, self.fill)
        return framed.zoom(min(framed.distance_m / self.least_distance_m, 1))


def selected_masks(snapshot: Snapshot) -> tuple[int, ...]:
    """The 2D masks or segments that are outlined, or else those behind the selected decision."""
    selection = snapshot.selection
    if selection.outlined:
        return selection.outlined
    if snapshot.decision:
        return deciding_masks(snapshot.explainer, snapshot.decision)
    votes = () if selection.stage_row is None else snapshot.explainer.votes(selection.stage_row)
    return votes[0].masks if votes else ()


def outlined_vertices(snapshot: Snapshot) -> list[Flags]:
    """(V,) flags of each outlined mask in the scene. None while a node or a decision is shown."""
    if snapshot.site or snapshot.decision or snapshot.decided_groups:
        return []
    return [snapshot.explainer.vertices_of(member) for member in snapshot.selection.outlined]


def sliver_markers(snapshot: Snapshot) -> tuple[Marker, ...]:
    """A marker on each outlined 2D mask that is too small to be noticed in the scene."""
    if snapshot.site or snapshot.decision or snapshot.decided_groups:
        return ()
    plan, masks, markers = snapshot.result.tree.plan, snapshot.result.masks, []
    for mask, color in zip(snapshot.selection.outlined, SIDES, strict=False):
        if 0 <= mask < len(masks) and 0 < plan.mask_sizes[mask] < SMALL_VOXELS:
            points = plan.root_cloud.points[snapshot.explainer.voxels_of(np.array([mask]))]
            markers.append(Marker(np.median(points, axis=0), masks.brief_name(mask), color))
    return tuple(markers)


def selected_points(snapshot: Snapshot) -> Points:
    """Those of the selected decision, masks or instance, or else of the node or the scene."""
    part = _selected_part(snapshot)
    return core(part if len(part) else snapshot.points(snapshot.site), _OUTLIER_MARGIN)


def sight_of(snapshot: Snapshot) -> Sight | None:
    """What to turn the camera to; None for the whole scene, and for a node with no points."""
    masks, site, part = snapshot.result.masks, snapshot.site, _selected_part(snapshot)
    frames = [masks.frame_of(m) for m in selected_masks(snapshot) if 0 <= m < len(masks)]
    least_m = _LEAST_DISTANCE_VOXELS * snapshot.result.params.voxel_size
    if snapshot.true_vertices is not None:
        forward = _towards_true_instance(snapshot, snapshot.true_vertices)
        return Sight(sample(part), None, forward, _NODE_FILL, least_m)
    if len(part) and frames:
        points, normals, fill = core(sample(part), _OUTLIER_MARGIN), None, _PART_FILL
    elif site and (node := snapshot.explainer.node(site)).geometry.size:
        points, normals, fill = sample(node.points), sample(node.normals), _NODE_FILL
        frames = list(node.frames)
    else:
        return None
    forward = np.mean([masks.frames[frame].camera_to_world[:3, 2] for frame in frames], axis=0)
    return Sight(points, normals, forward, fill, least_m)


def _towards_true_instance(snapshot: Snapshot, inside: Flags) -> Array:
    """From the frame that sees the most of it, or if none sees it, against its normals."""
    result, wanted = snapshot.result, snapshot.selection.true_instance
    truth = result.scene.truth(snapshot.display.classes)
    assert truth and wanted is not None
    frame = snapshot.workspace.blamer.best_frame(result, truth, wanted)
    if frame is None:
        return np.asarray(-result.scene.graph.normals[inside].mean(axis=0))
    offset = result.points[inside].mean(axis=0) - result.masks.frames[frame].camera_to_world[:3, 3]
    return np.asarray(offset / np.linalg.norm(offset))


def _selected_part(snapshot: Snapshot) -> Points:
    if snapshot.true_vertices is not None:
        return snapshot.result.points.compress(snapshot.true_vertices, axis=0)
    site, decision, report = snapshot.site, snapshot.decision, snapshot.report
    if decision and report:
        children = snapshot.explainer.node(site).children if site else ()
        clouds = [child.points for child in children] or [snapshot.result.points] * 2
        sides = report.involved(decision)[:: 1 if decision.direction == 2 else -1]
        return np.concatenate([cloud[side.mask] for cloud, side in zip(clouds, sides, strict=True)])
    if groups := snapshot.decided_groups or outlined_vertices(snapshot):
        return snapshot.result.points.compress(np.any(groups, axis=0), axis=0)
    if snapshot.label != UNLABELLED:
        return snapshot.points(site).compress(snapshot.explainer.labels(site) == snapshot.label, 0)
    return np.empty((0, 3))
