"""How well view agreement predicts quality on annotated rooms, as a Markdown table.

    python benchmarks/agreement.py ROOMS MASKS scene0378_00:6 scene0113_00:8 scene0448_01:8

Each NAME:STEP takes every STEPth frame of the scan ROOMS/NAME, with the masks in MASKS/NAME. The
scan's `boxes.npz` is as in `quality.py`.
"""

import argparse
from pathlib import Path

import numpy as np
from quality import box_ious, table
from scipy.stats import spearmanr

from sam3d import Params, Pipeline, open_scan
from sam3d.params import RULES
from sam3d.scoring.scorer import Scorer
from sam3d.scoring.sweep import sweep

AXES = (0.1, 0.3, 0.5, 0.7, 0.9), (0.03, 0.05, 0.08), tuple(RULES), (False, True)
HEADER = (
    *("room", "frames", "all 90 settings", "`paper`", "`paper`, ensemble"),
    *("ensemble or not", "box IoU of its choice", "of the defaults", "of the best"),
)


def measure(scan: Path, masks: Path, step: str) -> tuple[object, ...]:
    pipeline = Pipeline(open_scan(scan, frames=f"::{step}"), masks)
    boxes = dict(np.load(scan / "boxes.npz"))
    agreement, quality = {}, {}
    for params, scores in sweep(Scorer(pipeline), Params(), *AXES):
        agreement[params] = scores.scene_view_agreement
        quality[params] = 100 * box_ious(pipeline.run(params), boxes).mean()
    bands = ([p for p in quality if p.rule == "paper" and p.ensemble == on] for on in (False, True))
    correlations = (
        spearmanr([agreement[p] for p in cells], [quality[p] for p in cells]).statistic
        for cells in (quality, *bands)
    )
    chosen = quality[max(agreement, key=agreement.get)], quality[Params()], max(quality.values())
    pairs = [(p, p.changed(ensemble=True)) for p in quality if not p.ensemble]
    right = sum((agreement[a] > agreement[b]) == (quality[a] > quality[b]) for a, b in pairs)
    figures = *(f"{rho:.2f}" for rho in correlations), f"{right} of {len(pairs)}"
    return scan.name, len(pipeline.scan.frames), *figures, *chosen


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rooms", type=Path)
    parser.add_argument("masks", type=Path)
    parser.add_argument("names", nargs="+", metavar="NAME:STEP")
    arguments = parser.parse_args()
    rows = [
        measure(arguments.rooms / name, arguments.masks / name, step)
        for name, step in (text.split(":") for text in arguments.names)
    ]
    table("Spearman's correlation of view agreement with box IoU.", HEADER, rows)


if __name__ == "__main__":
    main()
