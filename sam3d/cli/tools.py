"""The small commands: `masks`, `overseg` and `demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from sam3d.cli.arguments import OutFolder, Source
from sam3d.cli.options import Given, with_parameters, with_scan_options
from sam3d.common.parsing import number_pair
from sam3d.common.settings import Context
from sam3d.demo.config import DemoConfig
from sam3d.errors import Sam3dError
from sam3d.params import Params

_ROOM = DemoConfig()


def _all_but(prefix: str) -> list[str]:
    return [name for name in Params.model_fields if not name.startswith(prefix)]


@with_parameters(without=_all_but("sam_"))
@with_scan_options()
def masks(source: Source, out: OutFolder, scan_options: Given, parameters: Given) -> None:
    """Run SAM on a scan's frames and save the 2D masks.

    Writes one 16-bit PNG per frame, with 0 for unlabelled. --masks reads such a folder.
    """
    from sam3d.batch.preflight import compute_masks, require_sound_scan
    from sam3d.cli.opening import pipeline_for, project_from, warn_of_typed
    from sam3d.cli.terminal import Terminal, print_facts
    from sam3d.export.files import OutputFolder
    from sam3d.export.inputs import protect_folder
    from sam3d.masks.imported import write_masks

    project, target = project_from(source, scan_options, parameters), OutputFolder(out, "masks")
    with Terminal() as terminal:
        pipeline = pipeline_for(project, terminal)
        warn_of_typed(project, pipeline, Context(uses_scene=False), terminal.tell)
        frames = pipeline.scan.frames
        protect_folder(target, pipeline.scan)
        target.require_free(f"{frame.name}.png" for frame in frames)
        require_sound_scan(pipeline, project.params, terminal, terminal.tell)
        with target.rewritten() as folder:
            compute_masks(pipeline, project.params, terminal, terminal.tell)
            write_masks(pipeline.source.tuned(project.params), frames, folder, terminal)
    made_by = {name.capitalize(): value for name, value in pipeline.source.describe().items()}
    print_facts({"Frames": len(frames), **made_by, "Written to": out})


@with_parameters(without=_all_but("segment_"))
def overseg(
    mesh: Annotated[Path, typer.Argument(metavar="MESH", help="A mesh or a point cloud.")],
    out: Annotated[Path, typer.Option(metavar="FILE.segs.json", help="The file to write.")],
    parameters: Given,
) -> None:
    """Over-segment a mesh as ScanNet's Segmentator does."""
    from sam3d.cli.terminal import print_facts
    from sam3d.export.inputs import protect_annotations
    from sam3d.scans.surface import read_surface
    from sam3d.scans.truth.annotations import write_segments
    from sam3d.surface.overseg import over_segment

    if out.suffix.lower() != ".json":
        raise Sam3dError(f"--out {out} is not a JSON file. Name it like {mesh.stem}.segs.json.")
    protect_annotations(out, mesh)
    params = Params(**parameters)
    segments = over_segment(read_surface(mesh), params.segment_k, params.segment_min_size)
    write_segments(out, segments, params.segment_k, params.segment_min_size, mesh.stem)
    counts = {"Vertices": f"{len(segments):,}", "Segments": f"{segments.max() + 1:,}"}
    print_facts({**counts, "Written to": out})


def demo(
    out: OutFolder,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the room.")] = _ROOM.seed,
    frames: Annotated[int, typer.Option(metavar="N", help="Frames in all.")] = _ROOM.frames,
    size: Annotated[
        str, typer.Option(metavar="WIDTHxHEIGHT", help="The images' size.")
    ] = "{}x{}".format(*_ROOM.size),
    rooms: Annotated[int, typer.Option(metavar="N", help="Rooms side by side.")] = _ROOM.rooms,
    true_masks: Annotated[
        bool, typer.Option("--true-masks", help="Also write each pixel's true object as masks.")
    ] = False,
) -> None:
    """Generate a synthetic room with ground truth.

    It is a scan in ScanNet's export layout. The default room comes with SAM's masks.
    """
    from sam3d.cli.terminal import Terminal, print_facts
    from sam3d.demo import write_demo

    pixels = number_pair(size, "--size", "640x480")
    with Terminal() as terminal:
        folder = write_demo(
            out,
            seed,
            frames=frames,
            size=pixels,
            rooms=rooms,
            true_masks=true_masks,
            progress=terminal,
        )
    ready = [str(out / name) for name in ("masks", "true_masks") if (folder / name).is_dir()]
    line = ["sam3d", "run", str(out), "--out", "result", *(["--masks", ready[0]] if ready else [])]
    print_facts({"Written to": out, "Segment it with": shlex.join(line)})
