"""The templates that set labellings of one scene side by side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sam3d.common.arrays import Labels
from sam3d.common.swatches import distinct_table
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scans.truth.annotations import read_labels
from sam3d.scoring.sizes import count_instances, small_ids
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.snapshots import varied
from sam3d_viewer.figures.table import Caption, Cell, FigureTable, TableRow, count_text, wrapped
from sam3d_viewer.figures.templates.scores import ap_text, error_map
from sam3d_viewer.state.project.recipe import PANELS, Recipe, default_panels
from sam3d_viewer.state.snapshot import Snapshot

_MOST_PER_LINE = 6


def comparison(
    scenes: Sequence[Snapshot], recipe: Recipe, framer: PanelFramer, progress: Progress
) -> FigureTable:
    """Labellings side by side. `scenes` has one scene per row, and then the figure's own."""
    own = scenes[-1]
    names = recipe.panels or default_panels(own.result)
    names += ("errors",) * (recipe.errors and "errors" not in names)
    columns = recipe.columns or (len(names) if len(names) <= _MOST_PER_LINE else 4)
    looks = {scene: SceneLook(scene, recipe) for scene in scenes[:-1]}
    made: dict[Snapshot, list[Cell]] = {}
    table_rows: list[TableRow] = []
    for index, (row, scene) in enumerate(zip(recipe.rows, scenes, strict=False)):
        view = looks[scene].view(framer, row)
        if scene not in made:
            made[scene] = _cells(looks[scene], view, names, scene is own, progress)
        cells = [replace(cell.seen_by(view), row=index) for cell in made[scene]]
        if index < len(recipe.rows) - 1 and columns >= len(names):
            scores = [cell.scores * (len(looks) > 1) for cell in cells]
            cells = [
                Cell(c.content, row=index, scores=s) for c, s in zip(cells, scores, strict=True)
            ]
        scan = row.scene or scene.workspace.scan.path
        label = Caption(f"row-{index + 1}", scan.name.split(".")[0] * (len(looks) > 1))
        table_rows += wrapped(cells, columns, label)
    return FigureTable(table_rows)


def grid(look: SceneLook, framer: PanelFramer, progress: Progress) -> FigureTable:
    """The result for each δ (columns) and voxel size (rows)."""
    snapshot, recipe = look.snapshot, look.recipe
    for delta in recipe.deltas:  # A bad value is refused before any work.
        for size in recipe.voxel_sizes:
            snapshot.result.params.changed(delta=delta, voxel_size=size)
    view = look.view(framer, recipe.rows[0])
    table_rows: list[TableRow] = []
    for size in recipe.voxel_sizes:
        cells, errors = [], []
        is_last = size == recipe.voxel_sizes[-1]
        for delta in recipe.deltas:
            progress(f"Merging at δ = {delta:g} and {size * 100:g} cm", 0, 0)
            variant = varied(snapshot, progress, delta=delta, voxel_size=size)
            labels = variant.result.labels
            pane = look.labelling(labels, variant.table)
            caption = Caption(f"delta-{delta:g}", f"δ = {delta:g}") if is_last else None
            note = count_text(count_instances(labels), "instance")
            own_caption = None if recipe.errors else caption
            cells.append(Cell((pane, view), own_caption, note, 0, ap_text(look, labels)))
            if recipe.errors:
                cell = error_map(look, labels, view)
                is_corner = is_last and delta == recipe.deltas[-1]
                errors.append(replace(cell, caption=caption, legend=cell.legend * is_corner))
        label = Caption(f"voxel-{size:g}", f"{size * 100:g} cm voxels")
        table_rows.append(TableRow(cells, len(cells), label))
        table_rows += [TableRow(errors, len(errors), Caption("errors", "Errors"))] * bool(errors)
    return FigureTable(table_rows)


def stage_panels(params: Params, names: Sequence[str]) -> dict[str, dict[str, bool]]:
    """Those of the panels that show the method's own result, each with its stage's switches."""
    own = {"sam3d", *(stage.name for stage in params.stages().values())}
    return {name: params.stage_switches(name) for name in names if name in own}


def _key(name: str) -> str:
    return name if name in PANELS else "/".join(Path(name).parts[-2:])


def _cells(
    look: SceneLook, view: PanelCamera, names: Sequence[str], is_own: bool, progress: Progress
) -> list[Cell]:
    """A cell for each name. Other labellings take their colours from the first stage shown."""
    snapshot = look.snapshot
    switches = stage_panels(snapshot.result.params, names)
    stages = {name: varied(snapshot, progress, **values) for name, values in switches.items()}
    reference = [*stages.values(), snapshot][0]
    edges, swatches = snapshot.result.scene.graph.edges, snapshot.explained.palette.swatches
    cells, judged = [], snapshot.result.labels
    for name in names:
        caption = Caption(_key(name), PANELS.get(name) or Path(name).stem)
        if name == "rgb":
            cells.append(Cell((look.rgb, view), caption))
        elif name == "errors":
            is_gap = not is_own and not snapshot.result.scene.truth()
            cells.append(Cell(None, caption) if is_gap else error_map(look, judged, view))
        elif (
            labels := stages[name].result.labels
            if name in stages
            else _labelling(snapshot, name, is_own)
        ) is None:
            cells.append(Cell(None, caption))
        else:
            like = reference.result.labels, reference.table
            table = (
                stages[name].table
                if name in stages
                else distinct_table(labels, edges, swatches, like)
            )
            scores = "" if name == "truth" else ap_text(look, labels)
            cells.append(Cell((look.labelling(labels, table), view), caption, scores=scores))
            judged = judged if name in ("truth", "segments") else labels
    return cells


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
