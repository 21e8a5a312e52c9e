"""From a snapshot to the panes of the 3D view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.swatches import GREY
from sam3d.explain.report import MergeReport
from sam3d.merging.tree import Site
from sam3d.scans import Frame
from sam3d_viewer.state.panes import coloring, merge_views
from sam3d_viewer.state.panes.comparison import comparison_legend, comparison_panes
from sam3d_viewer.state.panes.merge_views import PICK, LegendEntries
from sam3d_viewer.state.panes.name_colors import name_legend
from sam3d_viewer.state.panes.selected import outlined_vertices, sliver_markers
from sam3d_viewer.state.panes.true_instance import true_instance_panes
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Geometry, Layer, Lines, Marker, Pane

_MOST_CAMERAS = 128
_CAMERA_COLOR = (120, 128, 140)
_CAMERA_OPACITY = 0.25
_CURRENT_CAMERA_COLOR = (226, 60, 90)
_FRUSTUM_EDGES = [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (2, 3), (3, 4), (4, 1)]


@dataclass(frozen=True, eq=False)
class Composition:
    """What the 3D view shows: its panes and legend, and the node behind each picked point."""

    panes: tuple[Pane, ...]
    legend: LegendEntries = ()
    origins: dict[Geometry, tuple[Site | None, Array]] = field(default_factory=dict)
    """For each geometry that can be picked: its first node's site, and where each node starts."""
    stride: int = 1
    """Over 1 for a cloud that has only every so many of the nodes' points."""
    is_coarse: bool = False
    """Whether there is a fuller cloud to follow."""

    def point(self, pane: int, layer: int, index: int) -> tuple[int, Site | None] | None:
        """A picked point, as an index into one node or into the scene."""
        geometry = self.panes[pane].layers[layer].geometry
        if geometry not in self.origins:
            return None
        (site, starts), index = self.origins[geometry], index * self.stride
        node = int(np.searchsorted(starts, index, side="right")) - 1
        return index - int(starts[node]), site and Site(site.level, site.position + node)


def compose(snapshot: Snapshot, coarse: bool = False) -> Composition:
    """What to draw for a snapshot. With `coarse`, a large level is thinned."""
    report = snapshot.report if snapshot.selection.step != "pooled" or snapshot.decision else None
    made = _merge(snapshot, report) if report else _pooled(snapshot, coarse)
    panes = made.panes
    if snapshot.site:
        panes = tuple(_in_context(snapshot, pane, bool(report)) for pane in panes)
    elif snapshot.true_vertices is not None:
        panes, legend = true_instance_panes(snapshot, snapshot.true_vertices)
        made = replace(made, legend=legend)
    elif snapshot.comparison and not report:
        panes = comparison_panes(snapshot.comparison, snapshot, panes[0].layers[0])
        made = replace(made, legend=comparison_legend(snapshot.comparison) or made.legend)
    elif snapshot.workspace.scan.is_rendered and not report:
        # The user did not choose these cameras, so they are shown with the scene too.
        every = range(len(snapshot.result.masks.frames))
        panes = tuple(_with_cameras(snapshot, pane, every) for pane in panes)
    picks = zip(snapshot.selection.picks, "AB", strict=False)
    markers = tuple(Marker(np.array(pick.position), text, PICK) for pick, text in picks)
    markers += sliver_markers(snapshot)
    return replace(made, panes=tuple(replace(pane, markers=markers) for pane in panes))


def compose_preview(preview: Preview, cameras: bool) -> Composition:
    """The scan in RGB, taking on instances' colours as their masks arrive."""
    views = preview.views if cameras else ()
    lines = (Lines(_frustums(views, 0.15), _CAMERA_COLOR),) if views else ()
    return Composition(
        (Pane((Layer(preview.geometry, preview.colors, preview.labels),), lines=lines),)
    )


def _pooled(snapshot: Snapshot, coarse: bool) -> Composition:
    result, mode = snapshot.result, snapshot.display.color_mode
    legend: LegendEntries = ()
    if mode == "errors" and coloring.is_available(mode, result):
        verdicts = coloring.VERDICT_COLORS.items()
        legend = (*((v.name.capitalize(), color) for v, color in verdicts), ("Void", GREY))
    elif mode == "confidence" and coloring.is_available(mode, result):
        legend = tuple(zip(("Confidence 0", "0.5", "1"), coloring.CONFIDENCE_COLORS, strict=True))
    elif mode == "name":
        legend = name_legend(snapshot)
    if nodes := snapshot.nodes:
        layer = coloring.nodes_layer(snapshot, coarse)
        cloud = snapshot.workspace.geometries.of_nodes(result.tree.plan, nodes, coarse)
        starts = np.cumsum([0, *(node.geometry.size for node in nodes)])
        origin = nodes[0].site, starts
        return Composition(
            (Pane((layer,)),), legend, {layer.geometry: origin}, cloud.stride, cloud.is_coarse
        )
    layer = coloring.scene_layer(snapshot)
    if groups := snapshot.decided_groups:
        layer, legend = merge_views.groups_layer(snapshot, layer, *groups)
    elif outlined := outlined_vertices(snapshot):
        layer, legend = merge_views.masks_layer(snapshot, layer, outlined)
    return Composition((Pane((layer,)),), legend, {layer.geometry: (None, np.zeros(1, int))})


def _merge(snapshot: Snapshot, report: MergeReport) -> Composition:
    step = snapshot.selection.step
    if snapshot.decision:
        layers, legend = merge_views.decision_layers(snapshot, report, snapshot.decision)
    else:
        layers, legend = merge_views.step_layers(snapshot, report, step)
    sites = merge_views.side_sites(snapshot, report)
    origins = {
        layer.geometry: (s, np.zeros(1, int)) for layer, s in zip(layers, sites, strict=True)
    }
    if step in merge_views.TWO_PANE_STEPS:
        titles = merge_views.side_titles(snapshot, report)
        panes = [Pane((layer,), title) for layer, title in zip(layers, titles, strict=True)]
        return Composition(tuple(panes), legend, origins)
    if (
        len(origins) == 2 and snapshot.decision
    ):  # the dim points must not cover the highlighted ones
        highlighted = [
            replace(one, visible=one.labels >= 0) for one in layers if one.labels is not None
        ]
        layers = highlighted + [replace(one, labels=None, faint=True) for one in layers]
    if len(origins) == 2:
        return Composition((Pane(tuple(layers)),), legend, origins)
    if not snapshot.decision:  # both sides are the scene: the left's colours, the right's borders
        return Composition((Pane((replace(layers[0], labels=layers[1].labels),)),), (), origins)
    return Composition((Pane((layers[0],)),), legend, origins)


def _in_context(snapshot: Snapshot, pane: Pane, is_merge: bool) -> Pane:
    """With the node's cameras and, unless it is all there already, the faint whole scene."""
    assert snapshot.site
    result, layers = snapshot.result, pane.layers
    if is_merge or len(snapshot.nodes) < len(result.tree.levels[snapshot.site.level]):
        scene = snapshot.workspace.geometries.of_scene(result.scene)
        layers += (Layer(scene, coloring.scene_colors(snapshot, "rgb").colors, faint=True),)
    held = snapshot.explainer.node(snapshot.site).frames
    return _with_cameras(snapshot, replace(pane, layers=layers), held)


def _with_cameras(snapshot: Snapshot, pane: Pane, held: range) -> Pane:
    if not snapshot.display.cameras:
        return pane
    result = snapshot.result
    frames = result.masks.frames
    some = frames[held.start : held.stop : -(-len(held) // _MOST_CAMERAS)]
    size_m = float(np.clip(3 * result.params.voxel_size, 0.08, 0.2))
    # One node leaves room round it for its cameras. A whole room does not, so there they are faint.
    opacity = 0 if any(layer.faint for layer in pane.layers) else _CAMERA_OPACITY
    current = _frustums([frames[snapshot.selection.frame]], 2 * size_m)
    lines = (
        Lines(_frustums(some, size_m), _CAMERA_COLOR, opacity),
        Lines(current, _CURRENT_CAMERA_COLOR, 2 * opacity),
    )
    return replace(pane, lines=lines)


def _frustums(frames: Sequence[Frame], depth_m: float) -> Array:
    """(8 × frames, 2, 3) the ends of the lines that outline the frames' cameras."""
    camera = frames[0].depth_intrinsics
    x, y = camera.width / 2 / camera.fx, camera.height / 2 / camera.fy
    corners = np.array([(0, 0, 0), (-x, -y, 1), (x, -y, 1), (x, y, 1), (-x, y, 1)]) * depth_m
    poses = np.array([frame.camera_to_world for frame in frames])
    world: Array = corners @ poses[:, :3, :3].mT + poses[:, None, :3, 3]
    return world[:, _FRUSTUM_EDGES].reshape(-1, 2, 3)
