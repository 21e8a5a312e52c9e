"""A frame budget's choice against even spacing: python benchmarks/frame_choice.py SCAN …"""

import sys
import time

import numpy as np

import sam3d
from sam3d.scans.frame_choice import FrameChooser

COUNTS = (16, 64)
BLURRED_UNDER = 0.8


def describe(chooser: FrameChooser, total: int, chosen: list[int]) -> str:
    views = np.bincount(np.concatenate([np.unique(chooser.cells_seen(i)) for i in range(total)]))
    seen = np.concatenate([chooser.cells_seen(index) for index in chosen])
    covered = np.isin(np.flatnonzero(views >= 3), seen).mean()
    return f"{covered:.0%} covered, {np.mean(chooser.quality[chosen] < BLURRED_UNDER):.0%} blurred"


def main() -> None:
    for path in sys.argv[1:]:
        frames, start = sam3d.open_scan(path).frames, time.process_time()
        chooser, total = FrameChooser(frames), len(frames)
        order = [frames.index(frame) for frame in chooser.first(max(COUNTS), frames)]
        seconds = time.process_time() - start
        print(f"{path}: {total} frames, {chooser.area_m2:.0f} m², {seconds:.2f} processor seconds")
        for count in COUNTS:
            even = [int((step + 0.5) * total / count) for step in range(count)]
            ours, theirs = (describe(chooser, total, some) for some in (order[:count], even))
            print(f"  {count} frames: {ours}; evenly spaced: {theirs}")


if __name__ == "__main__":
    main()
