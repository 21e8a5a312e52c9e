"""How well instances are named and found, and how fast.

    python benchmarks/naming.py accuracy ROOM...
    python benchmarks/naming.py speed SCAN MASKS

A ROOM is a folder with cloud.ply, truth.npy (an instance per point) and names.json.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import median_seconds, report, seconds
from PySide6.QtCore import QCoreApplication

import sam3d
from sam3d.naming import Namer, default_names, matching
from sam3d.naming.model import Siglip
from sam3d.scans.surface import read_surface
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest

NO_NAMES = (None, "object")
QUERIES = ("something to sit on", "a red mug", "where to throw rubbish", "screen", "green plant")


def accuracy(folders: list[Path]) -> None:
    """On the true objects, so that the segmentation plays no part. Unseen ones count as wrong."""
    model, rooms = Siglip(), []
    for folder in folders:
        listed = json.loads((folder / "names.json").read_text()).items()
        true = {int(instance): name for instance, name in listed if name not in NO_NAMES}
        labels = np.load(folder / "truth.npy")
        labels = np.where(np.isin(labels, list(true)), labels, -1).astype(np.int32)
        namer = Namer(sam3d.open_scan(folder / "cloud.ply"), model)
        features = namer.features_of(read_surface(folder / "cloud.ply").points, labels)
        rooms.append(({i: name for i, name in true.items() if i in labels}, features))

    own = sorted({name for true, _ in rooms for name in true.values()})
    for title, names in (("the default list", default_names()), ("the rooms' own names", own)):
        hits = defaultdict(list)
        for true, features in rooms:
            found = matching.best_names(features, names, model)
            for instance, name in true.items():
                hits[name].append(found.get(instance, "").replace(" ", "") == name.replace(" ", ""))
        every = np.concatenate(list(hits.values()))
        note = f"{len(every)} objects, {len(names)} names to choose from"
        report(f"Named rightly from {title}", 100 * every.mean(), "%", note=note)
        report("  the mean over classes", 100 * np.mean([*map(np.mean, hits.values())]), "%")

    ranks = []
    for true, features in rooms:
        for name in sorted(set(true.values())):
            found = [true[m.instance] for m in matching.search(features, name, {}, model)]
            ranks.append(found.index(name) if name in found else np.inf)
    for most in (1, 3):
        share = 100 * np.mean(np.array(ranks) < most)
        report(f"A query finds its object within {most}", share, "%", note=f"{len(ranks)} queries")


def window_query_seconds(scan: Path, masks: Path) -> float:
    """From the request until the matches are in the document, through the model's process."""
    application, document = QCoreApplication([]), Document()

    def finish() -> None:
        while not document.workers.is_idle:
            application.processEvents()
            time.sleep(0.002)

    def search(text: str) -> None:
        document.naming.search(text)
        while document.naming.current.query != text:
            application.processEvents()
            time.sleep(0.002)

    document.open(OpenRequest(scan, sam3d.ScanOptions(masks=masks)))
    finish()
    search("the first query, which waits for the features")
    finish()
    took = median_seconds(search, QUERIES)
    document.close()
    return took


def speed(scan: Path, masks: Path) -> None:
    """With an empty cache, on the 100 largest instances."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SAM3D_CACHE"] = scratch
        pipeline = sam3d.Pipeline(sam3d.open_scan(scan), masks)
        result, model = pipeline.run(), Siglip()
        largest = np.argsort(-result.sizes)[:100]
        labels = np.where(np.isin(result.labels, largest), result.labels, -1)
        found, cpu = [], time.process_time()

        def compute() -> None:
            found.append(Namer(pipeline.scan, model).features_of(result.points, labels))

        took = seconds(compute)
        note = f"{len(found[0].instances)} instances, {time.process_time() - cpu:.0f} CPU s"
        report("Features, with loading torch and the model", took, "s", at_most=60, note=note)
        report("  again, from the disk cache, times faster", took / seconds(compute), "×")
        report("The default list, once", seconds(lambda: model.texts(default_names())), "s")
        query = median_seconds(lambda text: matching.search(found[0], text, {}, model), QUERIES)
        report("A query in Python", query, "s", at_most=0.3)

        report("A query in the window", window_query_seconds(scan, masks), "s", at_most=0.3)

        def run(*words: object) -> None:
            subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)

        out = Path(scratch, "run")
        run("-m", "sam3d", "run", scan, "--masks", masks, "--out", out, "--names", "default")
        command = median_seconds(lambda text: run("-m", "sam3d", "search", out, text), QUERIES)
        torch = median_seconds(lambda _: run("-c", "import torch"), range(3))
        report("sam3d search, from start to exit", command, "s", at_most=0.3)
        report("  as a share of importing torch", command / torch, "×")


if __name__ == "__main__":
    if sys.argv[1:2] == ["accuracy"]:
        accuracy([*map(Path, sys.argv[2:])])
    elif sys.argv[1:2] == ["speed"]:
        speed(*map(Path, sys.argv[2:]))
    else:
        sys.exit(__doc__)
