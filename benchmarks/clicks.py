"""How well clicks select objects on real annotated rooms, and how fast, as a Markdown table.

    python benchmarks/clicks.py ROOMS [--clouds NAME …] [--preset best]

ROOMS is as for quality.py. For each true instance of 100 vertices or more, a simulated user clicks
the heart of the largest error: of the largest connected set of missed or of wrongly selected
vertices, the one farthest from that set's border. The user never grows or shrinks.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from quality import CLOUDS, HELD_OUT, table
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sam3d import Pipeline, open_scan
from sam3d.presets import PRESETS
from sam3d.scoring.ap import MIN_VERTICES

REPORTED = 1, 2, 3, 5, 10


def next_click(points, edges, selected, wanted) -> int:
    errors = wanted.astype(np.int8) - selected
    wrong = np.flatnonzero(errors)
    near = edges[errors[edges[:, 0]] | errors[edges[:, 1]] != 0]
    within = np.searchsorted(wrong, near[errors[near[:, 0]] == errors[near[:, 1]]])
    graph = coo_array((np.ones(len(within), bool), tuple(within.T)), (len(wrong),) * 2)
    parts = connected_components(graph, directed=False)[1]
    largest = wrong[parts == np.bincount(parts).argmax()]
    is_in = np.zeros(len(points), bool)
    is_in[largest] = True
    ends = near[is_in[near].sum(axis=1) == 1]
    if not len(border := ends[~is_in[ends]]):
        offsets = points[largest] - points[largest].mean(axis=0)
        return int(largest[np.linalg.norm(offsets, axis=1).argmin()])
    return int(largest[KDTree(points[np.unique(border)]).query(points[largest])[0].argmax()])


def simulate(pipeline, result, truth) -> tuple[np.ndarray, list[float]]:
    """Each true instance's IoU after each click, and the seconds that every answer took."""
    ious, seconds, edges = [], [], result.scene.graph.edges
    for instance in np.flatnonzero(np.bincount(truth + 1)[1:] >= MIN_VERTICES):
        wanted, selected = truth == instance, np.zeros(len(truth), bool)
        inside, outside = [], []
        for _ in range(max(REPORTED)):
            if (selected != wanted).any():
                click = next_click(result.points, edges, selected, wanted)
                (inside if wanted[click] else outside).append(click)
                start = time.perf_counter()
                selected = pipeline.select(result, inside, outside)
                seconds.append(time.perf_counter() - start)
            ious.append((selected & wanted).sum() / (selected | wanted).sum())
    return np.reshape(ious, (-1, max(REPORTED))), seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rooms", type=Path)
    parser.add_argument("--clouds", nargs="*", default=CLOUDS, metavar="NAME")
    parser.add_argument("--preset", default="best", choices=PRESETS)
    given = parser.parse_args()

    rooms, preset = {}, PRESETS[given.preset]
    for name in given.clouds:
        folder = given.rooms / "clouds" / name
        pipeline = Pipeline(open_scan(folder / "cloud.ply", preset.options))
        result = pipeline.run(preset.params)
        pipeline.selector(result)
        rooms[name] = simulate(pipeline, result, np.load(folder / "truth.npy"))
    groups = {name: [name] for name in rooms}
    groups |= {"held out": sorted(HELD_OUT & rooms.keys()), "all": list(rooms)}
    rows = []
    for title, names in groups.items():
        if names:
            ious, seconds = (np.concatenate([rooms[n][part] for n in names]) for part in (0, 1))
            means = (100 * ious[:, clicks - 1].mean() for clicks in REPORTED)
            rows.append((title, len(ious), *means, *1000 * np.percentile(seconds, (50, 100))))
    header = "room", "objects", *(f"IoU@{n}" for n in REPORTED), "median ms", "slowest ms"
    table(
        "Mean IoU after so many clicks. Targets: 63, 80 and 84 after 1, 5 and 10; 100 ms.",
        header,
        rows,
    )


if __name__ == "__main__":
    main()
