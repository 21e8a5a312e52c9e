"""The clouds of the merge tree's nodes, as a figure draws them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from sam3d.common.arrays import UNLABELLED, Array, Colors, Flags, Indices, Labels, Points
from sam3d.merging.lifting import lift_frame
from sam3d.merging.plan import scan_grid
from sam3d.merging.tree import Node
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.viewport.content import Geometry, Layer, Pane

CLOUD_TINT = 0.3
"""Muted masks keep this much of their colours, to stand out from a grey surrounding."""
_REACH_VOXELS = 2
_FINE_PIXELS = 2.2
"""A frame's cloud is drawn at about this many pixels per point, if it were 500 pixels wide."""
_FINE_WIDTH_PX = 500
_TEXTURE = 0.3
"""How much of the photo's light and dark shows through a fine cloud's colours."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """N labelled points of a node, and where they lie on the scene."""

    look: SceneLook
    geometry: Geometry
    labels: Labels
    vertices: Indices
    """(N,) the nearest of the scene's vertices, or -1."""
    light: Array | None = None
    """(N,) a factor on each point's colour."""

    def muted(self, labels: Labels) -> Flags:
        """By mask id: which of (N,) `labels` are structure."""
        count = len(self.look.snapshot.result.masks)
        return self.look.muted(labels, count, self.vertices, self.geometry.spacing_m)

    def layer(self, colors: Colors, labels: Labels | None) -> Layer:
        """Without the points whose part of the scene is not drawn."""
        shown = self.look.visible
        visible = None if shown is None else np.append(shown, False)[self.vertices]
        if self.light is not None:
            colors = np.minimum(colors * self.light[:, None], 255).astype(np.uint8)
        return Layer(self.geometry, colors, labels, visible)


def pooled_cloud(look: SceneLook, node: Node) -> Cloud:
    """A node's own points."""
    return _placed(
        look, node, node.geometry.points(), node.labels, look.snapshot.result.params.voxel_size
    )


def fine_cloud(look: SceneLook, leaf: Node) -> Cloud:
    """One frame, lifted at nearly its own resolution, so that its masks keep their shapes."""
    result, index = look.snapshot.result, leaf.frames[0]
    frame, params = result.masks.frames[index], result.params
    depth_m, lens = frame.read_depth().metres, frame.depth_intrinsics
    if not len(leaf.labels):
        return pooled_cloud(look, leaf)
    pixel_m = float(np.quantile(depth_m[depth_m > 0], 0.8)) / lens.fx
    cell_m = pixel_m * max(_FINE_PIXELS * lens.width / _FINE_WIDTH_PX, 1.5)
    lifted = lift_frame(frame, scan_grid((frame,), cell_m), params.max_depth)
    labels = lifted.vote(result.masks.labels_at(index, lifted.pixels))
    labels = np.where(labels >= 0, labels + result.masks.starts[index], UNLABELLED)
    labels = np.where(np.isin(labels, leaf.labels), labels, UNLABELLED).astype(np.int32)
    points = lifted.cloud.points
    grey = cv2.cvtColor(lifted.colors().astype(np.float32)[None], cv2.COLOR_RGB2GRAY)[0]
    light = 1 + _TEXTURE * np.clip(grey / max(np.quantile(grey, 0.7), 1) - 1, -1, 0.2)
    return replace(_placed(look, leaf, points, labels, cell_m), light=light)


def node_pane(look: SceneLook, node: Node) -> Pane:
    """A node's cloud against the faint scene, with masks in the colours that they end in."""
    cloud = pooled_cloud(look, node)
    colors = look.paint(
        _colors_as_at_root(look, node), node.labels, cloud.muted(node.labels), CLOUD_TINT
    )
    return Pane((cloud.layer(colors, node.labels), look.outline))


def _placed(look: SceneLook, node: Node, points: Points, labels: Labels, spacing_m: float) -> Cloud:
    """Points take the scene's normals, so that no frame is read again. Others face a camera."""
    result = look.snapshot.result
    reach_m = _REACH_VOXELS * max(result.params.voxel_size, look.geometry.spacing_m)
    vertices = look.nearest_vertices(points, reach_m)
    normals, apart = result.scene.graph.normals[vertices], points[vertices < 0]
    centres = np.array([result.masks.frames[index].camera_to_world[:3, 3] for index in node.frames])
    normals[vertices < 0] = centres[KDTree(centres).query(apart)[1]] - apart
    return Cloud(look, Geometry(points, spacing_m, normals), labels, vertices)


def _colors_as_at_root(look: SceneLook, node: Node) -> Colors:
    """The node's colours, with the largest part of each final instance in its final colour."""
    snapshot = look.snapshot
    at_root = replace(snapshot, selection=Selection(snapshot.result.tree.root.level))
    table = snapshot.explained.palette.table(node.mask_to_label, node.geometry.masks.start)
    ids, sizes = np.unique(node.labels[node.labels >= 0], return_counts=True)
    ids = ids[np.argsort(-sizes, kind="stable")]
    finals, largest = np.unique(at_root.mask_to_label[ids], return_index=True)
    table[ids[largest]] = at_root.table[finals]
    return table
