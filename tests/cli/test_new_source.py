"""A second mask source is one class and one registration."""

import json
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest

from sam3d import Params, Pipeline, open_scan
from sam3d.mask_sources import SOURCES, SourceKind
from sam3d.masks.source import COMPUTING, MaskModel, MaskSource, published_models
from sam3d.project import Project, read_project, write_project

COMPUTED = []


@dataclass(frozen=True)
class Stripes(MaskSource):
    """Cuts each image into two stripes, or into four at a lower `sam_nms`."""

    count: int = 2
    published_models: ClassVar = {"stripes": "Stripes"}
    running_model = MaskModel("stripes", "cpu", "float32", "stripes", "Stripes", 0, 1)

    @classmethod
    def open(cls, options, precision=None):
        return cls()

    def tuned(self, params):
        return replace(self, count=2 if params.sam_nms > 0.5 else 4)

    @property
    def key(self):
        return self.count

    def missing(self, frames):
        return [frame for frame in frames if (frame.name, self.count) not in COMPUTED]

    def compute(self, frames, progress):
        missing = self.missing(frames)
        for done, frame in enumerate(missing, 1):
            COMPUTED.append((frame.name, self.count))
            progress(COMPUTING, done, len(missing))

    def read(self, frame):
        assert not self.missing([frame])
        return np.arange(self.count, dtype=np.int32)[None]

    def describe(self):
        return {"source": "stripes", "model": "stripes", "precision": "float32"}


@pytest.fixture(autouse=True)
def registered():
    COMPUTED.clear()
    kind = SourceKind(
        "stripes", f"{__name__}:Stripes", lambda o: o.model == "stripes", ("model", "sam_nms")
    )
    SOURCES.insert(1, kind)
    yield
    SOURCES.remove(kind)


def test_results_are_cached_under_the_sources_own_key(room):
    pipeline = Pipeline(open_scan(room, model="stripes"))
    tree = pipeline.merge()
    assert len(tree.masks) == 2 * 16
    assert pipeline.merge(Params(sam_iou=0.6)) is tree
    assert len(pipeline.merge(Params(sam_nms=0.3)).masks) == 4 * 16
    assert published_models()["stripes"] == "Stripes"


def test_it_is_saved_announced_recorded_and_scored_again(sam3d, room, tmp_path):
    file, out = tmp_path / "a.sam3d.json", tmp_path / "out"
    write_project(file, Project(room, open_scan(room, model="stripes", skip_check=True).options))
    assert read_project(file).options.model == "stripes"
    ran = sam3d("run", file, "--out", out, "--sam-iou", "0.6")
    assert "16 of 16 frames need masks. Stripes on cpu" in ran.err
    summary = json.loads((out / "summary.json").read_text())
    assert summary["model"]["source"] == "stripes"
    assert summary["no_effect"] == {"sam_iou": "the masks come from stripes, not from SAM"}
    assert sam3d("eval", out, "--json").json["scene_view_agreement"] > 0
    assert len(COMPUTED) == 16
