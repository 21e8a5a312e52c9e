"""Each preset's time and scores on real annotated rooms, as a Markdown table.

    python benchmarks/presets.py ROOMS [--paper-frames 3 [--paper-step 4]] [--keep-masks]

ROOMS is as for `quality.py`. A time is that of a whole `sam3d run` with an empty cache, once the
weights are downloaded and the kernels compiled. The scores are those of the files that it wrote.

`paper` takes an hour on a room of photos. With `--paper-frames N`, its time is an estimate from
below: SAM's time on N cold frames, extended to all, and nothing else. It is then scored with masks
from your own cache, which is filled if need be, and with `--paper-step N` on every Nth photo only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import open3d
from common import empty_cache, report, seconds
from quality import CLOUDS, HELD_OUT, PHOTOS, SCORES, scores, table

from sam3d import Pipeline, open_scan
from sam3d.common.storage import cache_folder
from sam3d.progress import silent

AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
RUNS = "paper", "fast", "best", "fast-avx2"
COLUMNS = "photos: seconds", "box IoU", "clouds: seconds", "AP"


class Outcome(NamedTuple):
    """A run's time, and as much of its result as `quality.scores` reads."""

    seconds: float
    points: np.ndarray
    labels: np.ndarray
    confidence: None = None


def scan_in(folder: Path) -> Path:
    return folder / "cloud.ply" if (folder / "cloud.ply").exists() else folder


def cold_run(scan: Path, name: str, *options: str, keep_masks: bool = False) -> Outcome:
    preset, _, limit = name.partition("-")
    own_masks = cache_folder() / "masks-1"
    with empty_cache(), tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "sam3d", "run", scan, "--out", out, "--preset", preset]
        environment = {**os.environ, **(AVX2 if limit else {})}
        taken = seconds(partial(subprocess.check_output, [*command, *options], env=environment))
        if keep_masks:
            shutil.copytree(cache_folder() / "masks-1", own_masks, dirs_exist_ok=True)
        points = np.asarray(open3d.io.read_point_cloud(f"{out}/scene.ply").points)
        return Outcome(taken, points, np.load(f"{out}/labels.npy"))


def estimated_paper_run(scan: Path, count: int, step: int) -> Outcome:
    pipeline = Pipeline(open_scan(scan))
    source, frames = pipeline.source, pipeline.scan.frames
    result = pipeline.over(frames[:: 1 if pipeline.scan.is_rendered else step]).run()
    sample = [frames[(2 * i + 1) * len(frames) // (2 * count)] for i in range(count)]
    with empty_cache():
        source.compute(frames[:1], silent)  # This loads the weights.
    with empty_cache():
        rate = seconds(partial(source.compute, sample, silent)) / count
    title = source.running_model.title
    print(f"{title} took {rate:.1f} s on each of {count} of {len(frames)} frames.", flush=True)
    return Outcome(rate * len(frames), result.points, result.labels)


def summary(outcomes: dict[Path, Outcome], score: str) -> list:
    """The mean time of some rooms, and one of their pooled scores."""
    if not outcomes:
        return ["–", "–"]
    return [np.mean([o.seconds for o in outcomes.values()]), scores(outcomes)[SCORES.index(score)]]


def report_targets(rows: dict[str, list]) -> None:
    for name, target in (("fast", 30), ("best", 4)):
        if {name, "paper"} <= rows.keys():
            report(f"{name} against paper", rows["paper"][0] / rows[name][0], "×", at_least=target)
    if {"fast", "best"} <= rows.keys():
        for column in (1, 3):
            share = 100 * rows["fast"][column] / rows["best"][column]
            report(f"fast's share of best's {COLUMNS[column]}", share, "%", at_least=85)
    if "fast-avx2" in rows:
        report("fast, held to AVX2", rows["fast-avx2"][0], "s", at_most=600)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rooms", type=Path)
    for option, names in (("--clouds", CLOUDS), ("--photos", PHOTOS)):
        parser.add_argument(option, nargs="+", default=sorted(HELD_OUT & {*names}), metavar="NAME")
    parser.add_argument("--runs", nargs="+", default=RUNS, choices=RUNS)
    parser.add_argument("--paper-frames", type=int, metavar="N", help="time only N of its frames")
    parser.add_argument("--paper-step", type=int, default=1, metavar="N")
    parser.add_argument("--keep-masks", action="store_true", help="add them to your own cache")
    given = parser.parse_args()
    if given.paper_step != 1 and not given.paper_frames:
        parser.error("--paper-step needs --paper-frames")
    photos = [given.rooms / "photos" / name for name in given.photos]
    clouds = [given.rooms / "clouds" / name for name in given.clouds]

    def measure(folder: Path, name: str) -> Outcome:
        if name == "paper" and given.paper_frames:
            outcome = estimated_paper_run(scan_in(folder), given.paper_frames, given.paper_step)
        else:
            outcome = cold_run(scan_in(folder), name, keep_masks=given.keep_masks)
        print(f"{folder.name}: {name}, {outcome.seconds:.0f} s", flush=True)
        return outcome

    # These compile the kernels.
    cold_run(photos[0], "fast", "--frames", ":8")
    cold_run(scan_in(clouds[0]), "fast", "--views", "2")
    rows = {}
    for name in given.runs:
        on_photos = {folder: measure(folder, name) for folder in photos}
        on_clouds = {folder: measure(folder, name) for folder in clouds if name != "fast-avx2"}
        rows[name] = summary(on_photos, "box IoU") + summary(on_clouds, "AP")
        print(name, *rows[name], flush=True)
    title = "Seconds per room, and scores."
    if given.paper_frames:
        title += f" paper's times are ESTIMATED from {given.paper_frames} frames of each room."
    if given.paper_step != 1:
        title += f" Its box IoU is from one photo in {given.paper_step}."
    table(title, ("preset", *COLUMNS), [(name, *row) for name, row in rows.items()])
    print()
    report_targets(rows)


if __name__ == "__main__":
    main()
