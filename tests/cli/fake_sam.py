"""A stand-in for SAM's network, which cuts every image into four. Dask workers preload it."""

import os
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from sam3d.masks import sam
from tests.masks.pictures import rectangles


class Generator:
    """Logs each load to $FAKE_SAM_LOG. The process that removes $FAKE_SAM_DEATH is killed."""

    def __init__(self, network, model):
        self.frames = 0
        with Path(os.environ["FAKE_SAM_LOG"]).open("a") as log:
            log.write(f"{os.getpid()} {network} {model.precision}\n")

    def generate(self, image, thresholds, poll):
        self.frames += 1
        if self.frames == 3 and (token := os.environ.get("FAKE_SAM_DEATH")):
            try:
                Path(token).unlink()
                psutil.Process().kill()
            except FileNotFoundError:
                pass
        h, w = image.shape[0] // 2, image.shape[1] // 2
        boxes = [(x, y, x + w - 1, y + h - 1) for x in (0, w) for y in (0, h)]
        return rectangles(image.shape[:2], *((0.95, 0.97, box) for box in boxes))


def install(patch):
    generator = types.SimpleNamespace(
        Generator=Generator,
        check_device=lambda device: None,
        single_threaded_workers=lambda: ThreadPoolExecutor(1),
    )
    network = types.SimpleNamespace(load_network=lambda path, name: name)
    patch.setitem(sys.modules, "sam3d.masks.inference.generator", generator)
    patch.setitem(sys.modules, "sam3d.masks.inference.network", network)
    patch.setattr(sam, "fetch_weights", lambda name, progress: Path(name))
    patch.setattr(sam, "_loaded", {})


def dask_setup(worker):
    install(pytest.MonkeyPatch())
