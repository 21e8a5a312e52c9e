"""Time and memory up to 1,000 frames: python benchmarks/scale.py FOLDER (for the generated scan)"""

import argparse
import math
import multiprocessing
import os
import tempfile
from pathlib import Path

from common import PeakMemory, large_scan, median_seconds, report, seconds

import sam3d

COUNTS = (100, 300, 1000)
LIMITS_GB = {0.05: 2.5, 0.02: 5}


def measure(scan: Path, count: int, voxel_size: float) -> tuple[float, float, float]:
    """Seconds to the root cloud, seconds for a new δ, and the peak through to the ensemble."""

    def opened(frames):
        return sam3d.Pipeline(sam3d.open_scan(scan, frames=f":{frames}"), scan / "true_masks")

    params, kept = sam3d.Params(voxel_size=voxel_size), []
    opened(2).merge(params)
    with tempfile.TemporaryDirectory() as cache, PeakMemory() as peak:
        os.environ["SAM3D_CACHE"] = cache  # so that the mesh is fused here
        first = seconds(lambda: kept.append(opened(count)) or kept[0].merge(params))
        again = median_seconds(lambda d: kept[0].merge(params.changed(delta=d)), (0.3, 0.4, 0.6))
        if count == COUNTS[-1]:
            kept[0].run(params.changed(ensemble=True))
    return first, again, peak.gb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    scan = large_scan(parser.parse_args().folder)
    for voxel_size, limit in LIMITS_GB.items():
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            rows = [pool.apply(measure, (scan, count, voxel_size)) for count in COUNTS]
        name = f"{voxel_size * 100:g} cm"
        for count, (first, again, _) in zip(COUNTS, rows, strict=True):
            note = f"a new δ: {again * 1000:.0f} ms"
            report(f"{name}, {count} frames, files to the root cloud", first, "s", note=note)
        low, high = (count * math.log(count) for count in (COUNTS[0], COUNTS[-1]))
        for column, what in enumerate(("root cloud", "a new δ")):
            growth = rows[-1][column] / rows[0][column] * low / high
            report(f"{name}, {what}: growth over that of K log K", growth, "×", at_most=1)
        report(f"{name}, peak memory at {COUNTS[-1]} frames", rows[-1][2], "GB", at_most=limit)


if __name__ == "__main__":
    main()
