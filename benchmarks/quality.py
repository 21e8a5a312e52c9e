"""How good the instances are on real annotated rooms, as Markdown tables.

    python benchmarks/quality.py ROOMS [--cloud-model vit_h] [--photo-model vit_b] [--ideas]

ROOMS/clouds/NAME has `cloud.ply` and `truth.npy`: one instance per point, and -1 on walls, floors
and ceilings. ROOMS/photos/NAME is a scan with a `boxes.npz`, which has `corners`, the (N, 6) lowest
and highest corners of the true objects' boxes, and `world_to_aligned`, the 4×4 matrix that takes
the scan to those boxes' axes. SAM runs on whatever is not in its cache.
"""

import argparse
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from sam3d import Params, Pipeline, Result, open_scan
from sam3d.refinement.ideas import ALL_IDEAS, Ideas
from sam3d.scans import Scan
from sam3d.scoring.ap import MIN_VERTICES, Matching, average_precision, match_instances
from sam3d.stages.refinement import RefinementStage

CLOUDS = "scene0011_00", "scene0046_02", "scene0064_00", "scene0025_00", "scene0203_02"
PHOTOS = "scene0378_00:6", "scene0113_00:8", "scene0448_01:8"
HELD_OUT = {"scene0025_00", "scene0203_02", "scene0448_01"}
"""No setting is chosen on these."""
REFINED = Params(refine=True)
METHODS = {
    "`released`": Params(rule="released"),
    "`released`, ensemble": Params(rule="released", ensemble=True),
    "`paper`": Params(),
    "`paper`, ensemble": Params(ensemble=True),
    "refined": REFINED,
}


@dataclass(frozen=True)
class Room:
    """A scan whose masks, views and mesh are in the cache, and the folder with its truth."""

    folder: Path
    scan: Scan

    def run(self, params: Params, ideas: Ideas = ALL_IDEAS) -> tuple[Result, float]:
        """The result from a new pipeline, and the CPU seconds that it took."""
        start = time.process_time()
        pipeline = Pipeline(self.scan, stages={"refined": partial(RefinementStage, ideas)})
        return pipeline.run(params), time.process_time() - start


def prepare(folder: Path, path: Path, **options: str) -> Room:
    start = time.perf_counter()
    room = Room(folder, open_scan(path, **options))
    opened = time.perf_counter()
    pipeline = Pipeline(room.scan)
    missing = pipeline.source.missing(room.scan.frames, REFINED.thresholds)
    pipeline.run(REFINED)
    print(
        f"{folder.name}: {len(room.scan.frames)} frames, opened in {opened - start:.1f} s. The "
        f"first run, with SAM on {len(missing)} frames, took {time.perf_counter() - opened:.0f} s.",
        flush=True,
    )
    return room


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


def match_cloud(room: Room, labels: np.ndarray) -> Matching:
    return match_instances(labels, np.load(room.folder / "truth.npy"))


def held_out(rooms: Sequence[Room], values: Sequence) -> list:
    return [v for room, v in zip(rooms, values, strict=True) if room.folder.name in HELD_OUT]


def score_clouds(rooms: Sequence[Room], params: Params, ideas: Ideas = ALL_IDEAS) -> tuple:
    results, seconds = zip(*(room.run(params, ideas) for room in rooms), strict=True)
    matched = [match_cloud(room, r.labels) for room, r in zip(rooms, results, strict=True)]
    pooled, apart = average_precision(matched), held_out(rooms, matched)
    held_out_ap = average_precision(apart).ap if apart else "–"
    return pooled.ap, pooled.ap50, pooled.ap25, held_out_ap, np.mean(seconds)


def score_photos(rooms: Sequence[Room], params: Params, ideas: Ideas = ALL_IDEAS) -> tuple:
    results, seconds = zip(*(room.run(params, ideas) for room in rooms), strict=True)
    boxes = (np.load(room.folder / "boxes.npz") for room in rooms)
    ious = list(map(box_ious, results, boxes))
    pooled, apart = np.concatenate(ious), held_out(rooms, ious)
    return (
        *(100 * values.mean() for values in (pooled, pooled > 0.5, pooled > 0.25)),
        100 * np.concatenate(apart).mean() if apart else "–",
        round(np.mean([np.sum(np.bincount(r.labels + 1)[1:] >= MIN_VERTICES) for r in results])),
        np.mean(seconds),
    )


def score_segments(room: Room) -> tuple:
    """The number of segments, and the AP if each took the true instance of most of its points."""
    segments, truth = Pipeline(room.scan).scene().segments(), np.load(room.folder / "truth.npy")
    votes = np.zeros((segments.max() + 1, truth.max() + 2), np.int64)
    np.add.at(votes, (segments, truth + 1), 1)
    grouped = votes.argmax(axis=1)[segments] - 1
    return room.folder.name, len(votes), average_precision([match_cloud(room, grouped)]).ap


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
    parser.add_argument("--clouds", nargs="*", default=CLOUDS, metavar="NAME")
    parser.add_argument(
        "--photos", nargs="*", default=PHOTOS, metavar="NAME:STEP", help="every STEPth frame"
    )
    parser.add_argument("--cloud-model", default="vit_h")
    parser.add_argument("--photo-model", default="vit_b")
    parser.add_argument("--ideas", action="store_true", help="leave out each of refinement's ideas")
    given = parser.parse_args()

    variants = [(name, params, ALL_IDEAS) for name, params in METHODS.items()]
    if given.ideas:
        names = [field.name for field in fields(Ideas)]
        variants += [(f"without {name}", REFINED, Ideas(**{name: False})) for name in names]
        variants.append(("without any", REFINED, Ideas(**dict.fromkeys(names, False))))
    clouds, photos = [], []
    for name in given.clouds:
        folder = given.rooms / "clouds" / name
        clouds.append(prepare(folder, folder / "cloud.ply", model=given.cloud_model))
    for name, _, step in (room.partition(":") for room in given.photos):
        folder = given.rooms / "photos" / name
        photos.append(prepare(folder, folder, frames=f"::{step}", model=given.photo_model))

    if clouds:
        table(
            f"{len(clouds)} clouds, with {given.cloud_model}.",
            ("method", "AP", "AP50", "AP25", "AP, held out", "CPU seconds"),
            [(name, *score_clouds(clouds, *variant)) for name, *variant in variants],
        )
        header = "room", "segments", "AP of their best grouping"
        table("The clouds' segments.", header, map(score_segments, clouds))
    if photos:
        table(
            f"{len(photos)} photo rooms, with {given.photo_model}.",
            (
                "method",
                "box IoU",
                "recall at 0.5",
                "at 0.25",
                "box IoU, held out",
                "instances",
                "CPU seconds",
            ),
            [(name, *score_photos(photos, *variant)) for name, *variant in variants],
        )


if __name__ == "__main__":
    main()
