"""The templates that set labellings of one scene side by side."""

from collections.abc import Sequence
from pathlib import Path

from sam3d.common.arrays import Labels
from sam3d.common.swatches import distinct_table, paint
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scans.truth.annotations import read_labels
from sam3d.scoring.sizes import count_instances, small_ids
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.snapshots import varied
from sam3d_viewer.figures.table import Caption, Cell, FigureTable, TableRow, count_text, wrapped
from sam3d_viewer.state.panes.coloring import Painted, scene_colors, shown_flags
from sam3d_viewer.state.project.recipe import PANELS, Recipe, default_panels
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Layer, Pane

_MOST_PER_LINE = 6


def comparison(
    scenes: Sequence[Snapshot], recipe: Recipe, framer: PanelFramer, progress: Progress
) -> FigureTable:
    """Labellings side by side. `scenes` has one scene per row, and then the figure's own."""
    own = scenes[-1]
    names = recipe.panels or default_panels(own.result)
    captions = [Caption(_key(name), PANELS.get(name) or Path(name).stem) for name in names]
    columns = recipe.columns or (len(names) if len(names) <= _MOST_PER_LINE else 4)
    painted = {s: _panes(s, names, s is own, progress) for s in dict.fromkeys(scenes[:-1])}
    table_rows: list[TableRow] = []
    for index, (row, scene) in enumerate(zip(recipe.rows, scenes, strict=False)):
        view = scene_view(scene, recipe, framer, index)
        is_captioned = index == len(recipe.rows) - 1 or columns < len(names)
        cells = [
            Cell((pane, view) if pane else None, caption if is_captioned else None, row=index)
            for pane, caption in zip(painted[scene], captions, strict=True)
        ]
        scan = row.scene or scene.workspace.scan.path
        label = Caption(f"row-{index + 1}", scan.name.split(".")[0] * (len(painted) > 1))
        table_rows += wrapped(cells, columns, label)
    return FigureTable(table_rows)


def grid(
    snapshot: Snapshot, recipe: Recipe, framer: PanelFramer, progress: Progress
) -> FigureTable:
    """The result for each δ (columns) and voxel size (rows)."""
    for delta in recipe.deltas:  # A bad value is refused before any work.
        for size in recipe.voxel_sizes:
            snapshot.result.params.changed(delta=delta, voxel_size=size)
    view = scene_view(snapshot, recipe, framer)
    table_rows: list[TableRow] = []
    for size in recipe.voxel_sizes:
        cells = []
        for delta in recipe.deltas:
            progress(f"Merging at δ = {delta:g} and {size * 100:g} cm", 0, 0)
            variant = varied(snapshot, progress, delta=delta, voxel_size=size)
            pane = scene_pane(snapshot, scene_colors(variant, "instance"))
            is_last = len(table_rows) == len(recipe.voxel_sizes) - 1
            caption = Caption(f"delta-{delta:g}", f"δ = {delta:g}") if is_last else None
            note = count_text(count_instances(variant.result.labels), "instance")
            cells.append(Cell((pane, view), caption, note, row=0))
        label = Caption(f"voxel-{size:g}", f"{size * 100:g} cm voxels")
        table_rows.append(TableRow(cells, len(cells), label))
    return FigureTable(table_rows)


def stage_panels(params: Params, names: Sequence[str]) -> dict[str, dict[str, bool]]:
    """Those of the panels that show the method's own result, each with its stage's switches."""
    own = {"sam3d", *(stage.name for stage in params.stages().values())}
    return {name: params.stage_switches(name) for name in names if name in own}


def scene_pane(snapshot: Snapshot, painted: Painted) -> Pane:
    """Hidden instances are those of `snapshot`, so that every panel lacks the same vertices."""
    result = snapshot.result
    geometry = snapshot.workspace.geometries.of_scene(result.scene)
    return Pane((Layer(geometry, *painted, shown_flags(snapshot, result.labels)),))


def scene_view(
    snapshot: Snapshot, recipe: Recipe, framer: PanelFramer, row: int = 0
) -> PanelCamera:
    pane = scene_pane(snapshot, scene_colors(snapshot, "rgb"))
    return framer.view(recipe.rows[row], snapshot.display, snapshot.result.points, [pane])


def _key(name: str) -> str:
    return name if name in PANELS else "/".join(Path(name).parts[-2:])


def _panes(
    snapshot: Snapshot, names: Sequence[str], is_own: bool, progress: Progress
) -> list[Pane | None]:
    """A pane for each name. Other labellings take their colours from the first stage shown."""
    switches = stage_panels(snapshot.result.params, names)
    stages = {name: varied(snapshot, progress, **values) for name, values in switches.items()}
    reference = [*stages.values(), snapshot][0]
    edges, swatches = snapshot.result.scene.graph.edges, snapshot.explained.palette.swatches

    def pane(name: str) -> Pane | None:
        if name == "rgb":
            return scene_pane(snapshot, scene_colors(snapshot, "rgb"))
        if name in stages:
            return scene_pane(snapshot, scene_colors(stages[name], "instance"))
        if (labels := _labelling(snapshot, name, is_own)) is None:
            return None
        table = distinct_table(labels, edges, swatches, (reference.result.labels, reference.table))
        return scene_pane(snapshot, Painted(paint(table, labels), labels))

    return [pane(name) for name in names]


def _labelling(snapshot: Snapshot, name: str, is_own: bool) -> Labels | None:
    """One id per vertex, or None where another row's scene has no such labelling."""
    result, truth = snapshot.result, snapshot.result.scene.truth()
    if name == "segments":
        return result.segments
    if name == "truth" and truth:
        labels = truth.labels
    elif not is_own:
        return None
    elif name == "truth":
        scan = snapshot.workspace.scan.path
        raise Sam3dError(f"{scan} has no ground truth. Give --truth, or leave that panel out.")
    else:
        labels = read_labels(Path(name), result.points)
    return small_ids(labels)
