"""Which settings have an effect on a figure."""

from sam3d.common.settings import Context
from sam3d.effects import Usage
from sam3d_viewer.figures.templates.comparison import stage_panels
from sam3d_viewer.state.project.recipe import Recipe, default_panels
from sam3d_viewer.state.snapshot import Snapshot


def figure_usage(snapshot: Snapshot, recipe: Recipe, suffix: str) -> Usage:
    """`suffix` is that of the file to be written."""
    params, scan, is_video = (
        snapshot.result.params,
        snapshot.workspace.scan,
        suffix.lower() == ".mp4",
    )
    template = None if is_video and recipe.video_motion != "turntable" else recipe.template
    panels = (recipe.panels or default_panels(snapshot.result)) if template == "comparison" else ()
    variants = [params.changed(**values) for values in stage_panels(params, panels).values()]
    replaced = {}
    if template == "grid":
        replaced = dict.fromkeys(("delta", "voxel_size"), "the grid has lists of its own")
    elif is_video:  # It ends on the result of the parameters themselves.
        variants.append(params)
    elif template in ("levels", "merge"):
        variants = [params.changed(**params.stage_switches(None))]
        replaced = dict.fromkeys(params.stages(), "this figure shows only the merge tree")
    elif template == "comparison":
        is_on_show = {switch: stage.name in panels for switch, stage in params.stages().items()}
        differing = (n for n, on in is_on_show.items() if getattr(params, n) != on)
        replaced = dict.fromkeys(differing, "--panels chooses the stages of a comparison")
    context = Context(
        has_classes=False,
        shows_segments="segments" in panels,
        may_be_video=is_video,
        may_be_picture=not is_video,
    )
    return Usage(scan.options, params, scan, context, [recipe], variants, replaced)
