"""The engine against the plain implementation: python benchmarks/engine.py ../shared"""

import argparse
from pathlib import Path

import numpy as np
from common import median_seconds, plain_seconds, report, seconds

import sam3d
from sam3d.scans.images.image_cache import images
from sam3d.scans.surface import read_surface
from sam3d.scoring.scorer import Scorer
from sam3d.scoring.sweep import sweep
from sam3d.surface.overseg import over_segment

TARGETS = {0.05: (120, 10, 5), 0.02: (90, 9, 6)}


def merge_ratios(scan: Path, masks: Path, plain: float, voxel_size: float, targets) -> None:
    def opened():
        images.clear()
        return sam3d.Pipeline(sam3d.open_scan(scan), masks=masks)

    pipeline, base = opened(), sam3d.Params(voxel_size=voxel_size, ensemble=True)
    pipeline.run(base)
    times = {
        "a new δ": median_seconds(
            lambda n: pipeline.run(base.changed(delta=0.4 + n / 101)), range(21)
        ),
        "a new voxel size": median_seconds(
            lambda n: pipeline.run(base.changed(voxel_size=voxel_size * (1 + n / 1000))),
            (-3, -2, -1, 1, 2, 3, 4),
        ),
        "files to the root cloud": median_seconds(
            lambda _: opened().merge(base).root.points, range(5)
        ),
    }
    for (name, time), target in zip(times.items(), targets, strict=True):
        note = f"{time * 1000:.1f} ms against {plain:.2f} s"
        report(
            f"{scan.name}, {voxel_size * 100:g} cm, {name}", plain / time, "×", target, note=note
        )


def own_criterion(pairs):
    """The example of docs/criteria.md."""
    ratio = pairs.overlap / np.minimum(pairs.source_size, pairs.target_size)
    agreement = pairs.overlap / pairs.source_seen
    turned = (pairs.source_seen >= 50) & (agreement > 0.9)
    ratio = np.where(turned, np.maximum(ratio, agreement), ratio)
    return np.where(pairs.overlap < 10, 0, ratio)


def criterion_ratio(scan: Path, masks: Path) -> None:
    """The merge tree alone, in which the criterion has its largest share."""
    pipeline = sam3d.Pipeline(sam3d.open_scan(scan, frames="::"), masks=masks)
    built_in, own = (
        median_seconds(
            lambda n, c=criterion: pipeline.merge(sam3d.Params(delta=0.4 + n / 101, criterion=c)),
            range(21),
        )
        for criterion in ("paper", own_criterion)
    )
    note = f"{own * 1000:.1f} ms against {built_in * 1000:.1f} ms"
    report(f"{scan.name}, a new δ with a user's criterion", own / built_in, "×", None, 3, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="holds data/ and reference/plain_sam3d.py")
    parser.add_argument("--also", nargs=2, type=Path, metavar=("SCAN", "MASKS"), help="no targets")
    arguments = parser.parse_args()
    data, script = arguments.shared / "data", arguments.shared / "reference/plain_sam3d.py"
    scan, masks = data / "office", data / "office_masks"
    for voxel_size, targets in TARGETS.items():
        plain = plain_seconds(script, scan, masks, voxel_size)
        merge_ratios(scan, masks, plain, voxel_size, targets)
        if arguments.also:
            other = plain_seconds(script, *arguments.also, voxel_size, runs=1)
            merge_ratios(*arguments.also, other, voxel_size, (None,) * 3)

    for pair in filter(None, [(scan, masks), arguments.also]):
        criterion_ratio(*pair)

    def whole_sweep(_):
        scorer = Scorer(sam3d.Pipeline(sam3d.open_scan(scan), masks=masks))
        deltas = [n / 10 for n in range(1, 10)]
        list(sweep(scorer, sam3d.Params(), deltas, (0.02, 0.04, 0.06, 0.08)))

    time = median_seconds(whole_sweep, range(3))
    report("9 × 4 sweep over plain at 2 cm", time / plain, "×", at_most=1.5, note=f"{time:.1f} s")

    mesh = read_surface(data / "office_mesh/office.ply")
    time = median_seconds(lambda _: over_segment(mesh), range(9))
    report("over-segmentation of office_mesh", time * 1000, "ms", at_most=100)

    pipeline, refined = (
        sam3d.Pipeline(sam3d.open_scan(scan), masks=masks),
        sam3d.Params(refine=True),
    )
    pipeline.run()
    report("refinement, first run", seconds(lambda: pipeline.run(refined)) * 1000, "ms")
    for name, target in (("refine_threshold", 200), ("delta", None)):
        time = median_seconds(
            lambda n, name=name: pipeline.run(refined.changed(**{name: 0.4 + n / 51})), range(9)
        )
        report(f"refinement, a new {name}", time * 1000, "ms", at_most=target)


if __name__ == "__main__":
    main()
