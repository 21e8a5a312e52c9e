"""The scan check's false alarms and time on sound scans, at every frame step down to 20 frames.

python benchmarks/scan_check.py SCAN[=MASKS] ...
"""

import sys
import time
from dataclasses import replace

from sam3d.scans import open_scan
from sam3d.scans.check import check_scan
from sam3d.scans.surface import read_surface

FEWEST_FRAMES = 20


def subsets(frames):
    """Every step from a few starts, then runs of consecutive frames."""
    for step in range(1, max(len(frames) // FEWEST_FRAMES, 1) + 1):
        for start in range(0, step, 1 + step // 4):
            yield f"{start}::{step}", frames[start::step]
    for start in range(0, len(frames) - FEWEST_FRAMES, FEWEST_FRAMES):
        yield f"{start}:{start + FEWEST_FRAMES}", frames[start : start + FEWEST_FRAMES]


def main():
    for argument in sys.argv[1:]:
        path, _, masks = argument.partition("=")
        scan = open_scan(path, masks=masks or None)
        surface = read_surface(scan.mesh) if scan.mesh else None
        seconds, alarms = [], 0
        for name, frames in subsets(scan.frames):
            start = time.perf_counter()
            check = check_scan(replace(scan, frames=frames), surface)
            seconds.append(time.perf_counter() - start)
            if check.findings:
                alarms += 1
                print(f"  --frames {name}: {' '.join(check.findings)}")
        print(f"{argument}: {alarms} alarms in {len(seconds)} checks, at most {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
