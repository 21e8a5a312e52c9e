"""Time stock `SamAutomaticMaskGenerator` and ours on the same frames, and compare their masks.

python benchmarks/sam.py SCAN [--frames 3] [--model vit_b] [--device cpu]
                              [--input-size 512] [--prompts 128]

Ours is timed as a user meets it: `SamMasks.prepare` into an empty cache, then `read`. Neither
side's time includes loading the weights. For SAM 2.1, stock is `transformers`' model on the CPU,
and the agreement is the mean of each stock mask's best IoU with one of ours, with no filter.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import empty_cache
from huggingface_hub import snapshot_download
from mask_agreement import mask_agreement
from segment_anything import SamAutomaticMaskGenerator

from sam3d.common.arrays import UNLABELLED, Labels
from sam3d.masks.hardware import has_int8
from sam3d.masks.inference.network import load_network
from sam3d.masks.models import choose_model
from sam3d.masks.prompts import prompt_points
from sam3d.masks.sam import SamMasks
from sam3d.masks.source import MaskModel
from sam3d.masks.weights import PUBLISHED, fetch_weights
from sam3d.params import SamThresholds
from sam3d.progress import silent
from sam3d.scans import Frame, open_scan

Timed = tuple[float, list[Labels]]
_STOCK_FILES = ["config.json", "model.safetensors"]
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
        with empty_cache():
            source.prepare([frame], SamThresholds())
            return source.read(frame, SamThresholds())

    segment(warm_up)
    return timed(segment, frames)


def compare_sam2(model: MaskModel, frames: Sequence[Frame]) -> None:
    from stock_sam2 import StockSam2, best_ious

    folder = snapshot_download(PUBLISHED[model.name].repository, allow_patterns=_STOCK_FILES)
    stock, points = StockSam2(Path(folder), model.input_size), prompt_points(model.prompts)
    seconds, expected = timed(lambda frame: stock(frame.read_color(), points)[0], frames)
    print(f"stock     {seconds:7.2f} s per frame", flush=True)
    int8 = ["int8"] if model.device == "cpu" and has_int8() else []
    for precision in dict.fromkeys([model.precision, *int8, "float32"]):
        source = SamMasks(replace(model, precision=precision), SamThresholds(0, 0, 1))
        for _ in ("to load the weights", "to be timed"):
            with empty_cache():
                start = time.perf_counter()
                source.compute(frames, silent)
                own = (time.perf_counter() - start) / len(frames)
                ours = [source.candidates(frame) for frame in frames]
        ious = np.concatenate(list(map(best_ious, expected, ours)))
        print(
            f"{precision:9} {own:7.2f} s per frame  {seconds / own:5.1f}×  "
            f"agreement {ious.mean():.3f} ({np.mean(ious > 0.9):.1%} of masks over 0.9)",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--frames", type=int, default=3, help="how many, spread over the scan")
    parser.add_argument("--model", default="vit_b")
    parser.add_argument("--device")
    parser.add_argument("--input-size", type=int, help="for SAM 2.1")
    parser.add_argument("--prompts", type=int, help="for SAM 2.1")
    arguments = parser.parse_args()

    every = open_scan(arguments.scan).frames
    count = min(arguments.frames, len(every))
    frames = [every[(2 * i + 1) * len(every) // (2 * count)] for i in range(count)]
    sizes = {"input_size": arguments.input_size, "prompts": arguments.prompts}
    model = choose_model(arguments.model, arguments.device, **sizes)
    weights = fetch_weights(model.name, silent) if model.name in PUBLISHED else Path(model.name)
    print(f"{model.title} on {model.device}; frames {', '.join(frame.name for frame in frames)}")
    if model.name.startswith("sam2"):
        compare_sam2(model, frames)
        return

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
