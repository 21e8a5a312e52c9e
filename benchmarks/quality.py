"""How good the instances are on real annotated rooms, as Markdown tables.

    python benchmarks/quality.py ROOMS [--choosing] [--presets paper best] [--constants]

ROOMS/clouds/NAME has `cloud.ply` and `truth.npy`: one instance per point, and -1 on walls, floors
and ceilings. ROOMS/photos/NAME is a scan with a `boxes.npz`, which has `corners`, the (N, 6) lowest
and highest corners of the true objects' boxes, and `world_to_aligned`, the 4×4 matrix that takes
the scan to those boxes' axes. SAM runs on whatever is not in its cache.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.optimize import linear_sum_assignment

from sam3d import Params, Pipeline, Result, open_scan
from sam3d.masks.source import MaskSource
from sam3d.presets import PRESETS
from sam3d.refinement import constants
from sam3d.scoring.ap import (
    MIN_VERTICES,
    average_precision,
    match_instances,
    ranked_average_precision,
)

CLOUDS = "scene0011_00", "scene0046_02", "scene0064_00", "scene0025_00", "scene0203_02"
PHOTOS = "scene0378_00", "scene0113_00", "scene0448_01"
HELD_OUT = {"scene0025_00", "scene0203_02", "scene0448_01"}
"""No setting is chosen on these."""
REFINED = Params(refine=True)
SCORES = "AP", "AP50", "AP25", "AP, ranked", "box IoU", "instances"


@dataclass(frozen=True)
class Flattened(MaskSource):
    """Another source's masks as a folder of label images would hold them."""

    source: MaskSource

    @property
    def key(self):
        return "flat", self.source.key

    def read(self, frame):
        return self.source.read(frame)

    def describe(self):
        return self.source.describe()


def box_ious(result: Result, boxes) -> np.ndarray:
    """Each true box's IoU with an instance's box, paired one to one for the greatest sum."""
    matrix, true = boxes["world_to_aligned"], boxes["corners"].reshape(-1, 2, 3)
    points = result.points @ matrix[:3, :3].T + matrix[:3, 3]
    large = np.flatnonzero(np.bincount(result.labels + 1)[1:] >= MIN_VERTICES)
    ious = np.zeros((len(true), len(large)))
    for column, label in enumerate(large):
        low, high = np.percentile(points[result.labels == label], (1, 99), axis=0)
        sides = np.minimum(true[:, 1], high) - np.maximum(true[:, 0], low)
        shared = np.maximum(sides, 0).prod(axis=1)
        volumes = (true[:, 1] - true[:, 0]).prod(axis=1) + (high - low).prod()
        ious[:, column] = shared / (volumes - shared)
    rows, columns = linear_sum_assignment(ious, maximize=True)
    return np.bincount(rows, ious[rows, columns], len(true))


def scores(results: dict[Path, Result]) -> list:
    """`SCORES`: AP on the clouds, pooled, and the boxes and instances of the rooms with photos."""
    matched, ious, counts = [], [], []
    for folder, result in results.items():
        if (folder / "truth.npy").exists():
            truth = np.load(folder / "truth.npy")
            matched.append(match_instances(result.labels, truth, result.confidence))
        else:
            ious += list(box_ious(result, np.load(folder / "boxes.npz")))
            counts.append(np.count_nonzero(np.bincount(result.labels + 1)[1:]))
    row = ["–"] * len(SCORES)
    if matched:
        row[:3] = (pooled := average_precision(matched)).ap, pooled.ap50, pooled.ap25
        if result.confidence is not None:
            row[3] = ranked_average_precision(matched).ap
    if ious:
        row[4:] = 100 * np.mean(ious), round(np.mean(counts))
    return row


def open_rooms(folders: Sequence[Path], name: str, step: int) -> dict[Path, Pipeline]:
    def opened(folder: Path) -> Pipeline:
        if (folder / "cloud.ply").exists():
            return Pipeline(open_scan(folder / "cloud.ply", PRESETS[name].options))
        pipeline = Pipeline(open_scan(folder, PRESETS[name].options))
        return pipeline.over(pipeline.scan.frames[::step]) if name == "paper" else pipeline

    return {folder: opened(folder) for folder in folders}


def method_rows(rooms: dict[Path, Pipeline], name: str) -> Iterator[list]:
    params = PRESETS[name].params.changed(refine=False)
    methods = {"tree": params, "ensemble": params.changed(ensemble=True)}
    for method, chosen in (methods | {"refined": params.changed(refine=True)}).items():
        yield [f"`{name}`", method, *scores({f: room.run(chosen) for f, room in rooms.items()})]
    flat = {
        f: Pipeline(room.scan, Flattened(room.source.tuned(params))) for f, room in rooms.items()
    }
    yield [f"`{name}`", "refined, flat masks", *scores({f: r.run(chosen) for f, r in flat.items()})]


def constant_rows(rooms: dict[Path, Pipeline], params: Params) -> Iterator[list]:
    def measured() -> list:
        fresh = {folder: room.over(room.scan.frames) for folder, room in rooms.items()}
        return scores({folder: room.run(params) for folder, room in fresh.items()})[::4]

    yield ["none", *measured(), "", ""]
    for name in filter(str.isupper, list(vars(constants))):
        row, value = [name], getattr(constants, name)
        for factor in (0.5, 2):
            with mock.patch.object(constants, name, type(value)(factor * value)):
                row += measured()
        yield row


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rooms", type=Path)
    parser.add_argument("--choosing", action="store_true", help="the rooms that are not held out")
    parser.add_argument("--presets", nargs="+", default=["paper", "best"], choices=PRESETS)
    parser.add_argument(
        "--paper-step", type=int, default=1, metavar="N", help="paper takes every Nth photo"
    )
    parser.add_argument(
        "--constants", action="store_true", help="halve and double each, with the last preset"
    )
    given = parser.parse_args()
    folders = [
        given.rooms / kind / name
        for kind, names in (("clouds", CLOUDS), ("photos", PHOTOS))
        for name in names
        if (name in HELD_OUT) != given.choosing
    ]
    rows = []
    for name in given.presets:
        rooms = open_rooms(folders, name, given.paper_step)
        rows += method_rows(rooms, name)
    table(", ".join(folder.name for folder in folders), ("masks", "method", *SCORES), rows)
    if given.constants:
        header = "constant", "halved: AP", "box IoU", "doubled: AP", "box IoU"
        table(
            "Constants.",
            header,
            constant_rows(rooms, REFINED.changed(**PRESETS[name].params.non_default())),
        )


if __name__ == "__main__":
    main()
