"""Each preset's time and scores on real annotated rooms, as a Markdown table.

    python benchmarks/presets.py ROOMS [--paper-frames 4] [--keep-masks]

ROOMS is as for `quality.py`. A time is that of a whole `sam3d run` with an empty cache, once the
weights are downloaded and the kernels compiled. The scores are those of the files that it wrote.

`paper` takes an hour on a room of photos. With `--paper-frames N` it runs with its masks from your
own cache, which is filled first if need be, and SAM's time on N cold frames is extended to all.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import open3d
from common import empty_cache, report, seconds
from quality import box_ious, table

from sam3d import Pipeline, open_scan
from sam3d.common.storage import cache_folder
from sam3d.progress import silent
from sam3d.scoring.ap import average_precision, match_instances

CLOUDS, PHOTOS = ("scene0025_00", "scene0203_02"), ("scene0448_01",)
"""No setting was chosen on these."""
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
RUNS = "paper", "fast", "best", "fast-avx2"


class Outcome(NamedTuple):
    seconds: float
    points: np.ndarray
    labels: np.ndarray


def cold_run(
    scan: Path, name: str, *options: str, reuse: bool = False, keep: bool = False
) -> Outcome:
    """`reuse` takes the masks from the user's cache, and `keep` adds the new ones to it."""
    preset, _, limit = name.partition("-")
    own_masks = cache_folder() / "masks-1"
    with empty_cache(), tempfile.TemporaryDirectory() as out:
        masks = cache_folder() / "masks-1"
        if reuse:
            masks.symlink_to(own_masks, target_is_directory=True)
        command = [sys.executable, "-m", "sam3d", "run", scan, "--out", out, "--preset", preset]
        environment = {**os.environ, **(AVX2 if limit else {})}
        taken = seconds(partial(subprocess.check_output, [*command, *options], env=environment))
        if keep and not reuse:
            shutil.copytree(masks, own_masks, dirs_exist_ok=True)
        points = np.asarray(open3d.io.read_point_cloud(f"{out}/scene.ply").points)
        return Outcome(taken, points, np.load(f"{out}/labels.npy"))


def extended_paper_run(scan: Path, count: int) -> Outcome:
    """The run without SAM, plus SAM's rate times the frames. Loading SAM is left out."""
    pipeline = Pipeline(open_scan(scan))
    source, frames = pipeline.source, pipeline.scan.frames
    source.compute(frames, silent)
    sample = [frames[(2 * i + 1) * len(frames) // (2 * count)] for i in range(count)]
    with empty_cache():
        source.compute(frames[:1], silent)
    with empty_cache():
        rate = seconds(partial(source.compute, sample, silent)) / count
    rest = cold_run(scan, "paper", reuse=True)
    print(
        f"paper is ESTIMATED: {rest.seconds:.0f} s without SAM, and {len(frames)} frames at the "
        f"{rate:.1f} s that {source.running_model.title} took on each of {count}.",
        flush=True,
    )
    return rest._replace(seconds=rest.seconds + rate * len(frames))


def cloud_ap(folders: Sequence[Path], outcomes: Sequence[Outcome]) -> float:
    truths = (np.load(folder / "truth.npy") for folder in folders)
    matched = [match_instances(o.labels, t) for o, t in zip(outcomes, truths, strict=True)]
    return average_precision(matched).ap


def box_iou(folders: Sequence[Path], outcomes: Sequence[Outcome]) -> float:
    boxes = (np.load(folder / "boxes.npz") for folder in folders)
    return 100 * np.concatenate(list(map(box_ious, outcomes, boxes))).mean()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rooms", type=Path)
    parser.add_argument("--clouds", nargs="+", default=CLOUDS, metavar="NAME")
    parser.add_argument("--photos", nargs="+", default=PHOTOS, metavar="NAME")
    parser.add_argument("--runs", nargs="+", default=RUNS, choices=RUNS)
    parser.add_argument("--paper-frames", type=int, metavar="N", help="time only N of paper's")
    parser.add_argument("--keep-masks", action="store_true", help="add them to your own cache")
    given = parser.parse_args()
    photos = [given.rooms / "photos" / name for name in given.photos]
    clouds = [given.rooms / "clouds" / name for name in given.clouds]

    def measure(scan: Path, name: str) -> Outcome:
        if name == "paper" and given.paper_frames:
            outcome = extended_paper_run(scan, given.paper_frames)
        else:
            outcome = cold_run(scan, name, keep=given.keep_masks)
        print(f"{scan}: {name} took {outcome.seconds:.0f} s.", flush=True)
        return outcome

    cold_run(photos[0], "fast", "--frames", ":8")
    cold_run(clouds[0] / "cloud.ply", "fast", "--views", "2")
    rows = {}
    for name in given.runs:
        on_photos = [measure(folder, name) for folder in photos]
        rows[name] = [np.mean([o.seconds for o in on_photos]), box_iou(photos, on_photos), "–", "–"]
        if name != "fast-avx2":
            on_clouds = [measure(folder / "cloud.ply", name) for folder in clouds]
            rows[name][2:] = np.mean([o.seconds for o in on_clouds]), cloud_ap(clouds, on_clouds)
        print(name, *rows[name], flush=True)
    header = "preset", "photos: seconds", "box IoU", "clouds: seconds", "AP"
    note = " paper's times are estimated." if given.paper_frames else ""
    table(f"Seconds per room.{note}", header, [(name, *row) for name, row in rows.items()])

    print()
    for name, target in (("fast", 30), ("best", 4)):
        if {name, "paper"} <= rows.keys():
            report(f"{name} against paper", rows["paper"][0] / rows[name][0], "×", at_least=target)
    if {"fast", "best"} <= rows.keys():
        for column in (1, 3):
            share = 100 * rows["fast"][column] / rows["best"][column]
            report(f"fast's share of best's {header[column + 1]}", share, "%", at_least=85)
    if "fast-avx2" in rows:
        report("fast, held to AVX2", rows["fast-avx2"][0], "s", at_most=600)


if __name__ == "__main__":
    main()
