"""Time stock `SamAutomaticMaskGenerator` and ours on the same frames, and compare their masks.

python benchmarks/sam.py SCAN [--frames 3] [--model vit_b] [--device cpu]

Ours is timed as a user meets it: `SamMasks.prepare` into an empty cache, then `read`. Neither
side's time includes loading the weights.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest import mock

import numpy as np
from mask_agreement import mask_agreement
from segment_anything import SamAutomaticMaskGenerator

from sam3d.common.arrays import UNLABELLED, Labels
from sam3d.masks.inference.network import load_network
from sam3d.masks.models import choose_model
from sam3d.masks.sam import SamMasks
from sam3d.masks.source import MaskModel
from sam3d.masks.weights import PUBLISHED, fetch_weights
from sam3d.params import SamThresholds
from sam3d.progress import silent
from sam3d.scans import Frame, open_scan

Timed = tuple[float, list[Labels]]
TARGETS = {("vit_b", "cpu", "bfloat16"): (20, 0.93), ("vit_b", "cpu", "float32"): (3, 0.98)}


def timed(segment: Callable[[Frame], Labels], frames: Sequence[Frame]) -> Timed:
    """The median seconds per frame, and each frame's labels."""
    seconds, labels = [], []
    for frame in frames:
        start = time.perf_counter()
        labels.append(segment(frame))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), labels


def run_stock(weights: Path, device: str, frames: Sequence[Frame], warm_up: Frame) -> Timed:
    generator = SamAutomaticMaskGenerator(load_network(weights).to(device))

    def segment(frame: Frame) -> Labels:
        image = frame.read_color()
        labels = np.full(image.shape[:2], UNLABELLED, np.int32)
        masks = sorted(generator.generate(image), key=lambda mask: mask["predicted_iou"])
        for label, mask in enumerate(masks):
            labels[mask["segmentation"]] = label
        return labels

    if device != "cpu":  # On a CPU, starting up is lost in the minutes that a frame takes.
        segment(warm_up)
    return timed(segment, frames)


def run_ours(model: MaskModel, frames: Sequence[Frame], warm_up: Frame) -> Timed:
    source = SamMasks(model)

    def segment(frame: Frame) -> Labels:
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, SAM3D_CACHE=cache):
            source.prepare([frame], SamThresholds())
            return source.read(frame, SamThresholds())

    segment(warm_up)
    return timed(segment, frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--frames", type=int, default=3, help="how many, spread over the scan")
    parser.add_argument("--model", default="vit_b")
    parser.add_argument("--device")
    arguments = parser.parse_args()

    every = open_scan(arguments.scan).frames
    count = min(arguments.frames, len(every))
    frames = [every[(2 * i + 1) * len(every) // (2 * count)] for i in range(count)]
    model = choose_model(arguments.model, arguments.device)
    weights = fetch_weights(model.name, silent) if model.name in PUBLISHED else Path(model.name)
    print(f"{model.title} on {model.device}; frames {', '.join(frame.name for frame in frames)}")

    stock_seconds, stock = run_stock(weights, model.device, frames, every[0])
    print(f"stock     {stock_seconds:7.2f} s a frame", flush=True)
    for precision in dict.fromkeys([model.precision, "float32"]):
        variant = choose_model(str(weights), model.device, precision)
        seconds, ours = run_ours(variant, frames, every[0])
        ratio, scores = stock_seconds / seconds, list(map(mask_agreement, stock, ours))
        line = f"{precision:9} {seconds:7.2f} s per frame  {ratio:5.1f}×  "
        line += f"agreement {statistics.mean(scores):.3f} (lowest {min(scores):.3f})"
        if target := TARGETS.get((model.name, model.device, precision)):
            met = ratio >= target[0] and statistics.mean(scores) >= target[1]
            line += f"  target {target[0]}× at {target[1]}: {'met' if met else 'MISSED'}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
