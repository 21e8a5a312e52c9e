"""How often the link that Why marks is one that joins two true objects, on annotated rooms.

    python benchmarks/links.py ROOM... [--pins] [scan options] [parameters]

A ROOM is a folder with `cloud.ply` and `truth.npy`, or a scan with a `boxes.npz`, as
benchmarks/quality.py describes them. In a scan, a voxel belongs to the smallest box that holds it.
Walls, floor and ceiling count as one more object. Options are NAME=VALUE, as Python names them.

A question is a random voxel from each of two true objects that one instance of the root cloud
fuses: it has 30 voxels of each and, of all but the walls, a quarter. A link joins two true objects
if most of its one 2D mask lies on another object than most of its other.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from sam3d import Params, Pipeline, Result, Sam3dError, open_scan
from sam3d.explain import Explainer, pin_points

QUESTIONS, PIN_QUESTIONS = 100, 12
LEAST_VOXELS, LEAST_SHARE = 30, 0.25
BOX_MARGIN_M, FLOOR_M = 0.02, 0.06
COLUMNS = "any link", "a random link", "least overlap", "the views' evidence"


def true_objects(folder: Path, result: Result) -> np.ndarray:
    """For each root voxel, its object from 1 on, or 0."""
    points = result.tree.root.points
    if (folder / "truth.npy").exists():
        return np.load(folder / "truth.npy")[KDTree(result.points).query(points)[1]] + 1
    boxes = np.load(folder / "boxes.npz")
    matrix, corners = boxes["world_to_aligned"], boxes["corners"].reshape(-1, 2, 3)
    points, objects = points @ matrix[:3, :3].T + matrix[:3, 3], np.zeros(len(points), int)
    for box in np.argsort(-np.ptp(corners, axis=1).prod(axis=1)):
        low, high = corners[box] + [[-BOX_MARGIN_M], [BOX_MARGIN_M]]
        objects[((points >= low) & (points <= high)).all(axis=1)] = box + 1
    return np.where(points[:, 2] < np.percentile(points[:, 2], 2) + FLOOR_M, 0, objects)


def questions(labels: np.ndarray, objects: np.ndarray) -> list[tuple[int, int]]:
    """Each fused pair of objects in turn, in a random order."""
    rng = np.random.default_rng(0)
    parts, sizes = np.unique(np.c_[labels, objects][labels >= 0], axis=0, return_counts=True)
    is_large = (sizes >= LEAST_SHARE * np.bincount(objects)[parts[:, 1]]) | (parts[:, 1] == 0)
    parts = parts[is_large & (sizes >= LEAST_VOXELS)]
    pairs = rng.permutation([pair for pair in combinations(parts, 2) if pair[0][0] == pair[1][0]])

    def pick(label: int, true: int) -> int:
        return int(rng.choice(np.flatnonzero((labels == label) & (objects == true))))

    asked = np.resize(pairs, (QUESTIONS, 2, 2)) if len(pairs) else ()
    return [(pick(*first), pick(*second)) for first, second in asked]


def measure(folder: Path, pipeline: Pipeline, params: Params, with_pins: bool) -> tuple:
    """A row of `COLUMNS` for each question with a chain, whether each pin worked, and the time."""
    result = pipeline.run(params)
    explainer, root, objects = Explainer(result), result.tree.root, true_objects(folder, result)

    def crosses(link) -> bool:
        near, far = (objects[explainer.voxels_of(np.array([m]))] for m in (link.near, link.far))
        return np.bincount(near).argmax() != np.bincount(far).argmax()

    rows, pinned, seconds = [], [], []
    for a, b in questions(root.labels, objects):
        start = time.process_time()
        why = explainer.cause(a, b, root.site).why
        seconds.append(time.process_time() - start)
        if not why.chain:
            continue
        every = [crosses(link) for link in why.chain]
        least = min(why.chain, key=lambda link: link.join.support)
        rows.append((any(every), np.mean(every), crosses(least), crosses(why.weakest)))
        if with_pins and len(pinned) < PIN_QUESTIONS:
            try:
                pinned.append(bool(pin_points(pipeline, explainer, "apart", a, b, root.site)))
            except Sam3dError:
                pinned.append(False)
    return rows, pinned, seconds


def show(name: str, rows: list, pinned: list, seconds: list) -> None:
    shares = [f"{100 * share:.0f}%" for share in np.mean(rows, axis=0)] if rows else ["–"] * 4
    pins = f"{sum(pinned)} of {len(pinned)}" if pinned else "–"
    cells = name, str(len(rows)), *shares, pins, f"{1000 * np.median(seconds or [0]):.0f}"
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="+", metavar="ROOM[:FRAMES] | NAME=VALUE")
    parser.add_argument("--pins", action="store_true", help="also try to keep the points apart")
    given = parser.parse_args()
    settings = dict(word.split("=", 1) for word in given.words if "=" in word)
    params = Params(**{name: settings.pop(name) for name in Params.model_fields & settings.keys()})

    header = "room", "questions", *COLUMNS, "parted by a pin", "CPU ms per answer"
    print("|", " | ".join(header), "|\n|", " | ".join(["---"] * len(header)), "|")
    pooled = [], [], []
    for path, _, frames in (word.partition(":") for word in given.words if "=" not in word):
        folder, options = Path(path), dict(settings)
        if (folder / "cloud.ply").exists():
            scan = open_scan(folder / "cloud.ply", **options)
        else:
            options.pop("views", None)
            scan = open_scan(folder, frames=frames or None, **options)
        measured = measure(folder, Pipeline(scan), params, given.pins)
        show(folder.name, *measured)
        for total, part in zip(pooled, measured, strict=True):
            total += part
    show("all", *pooled)


if __name__ == "__main__":
    main()
