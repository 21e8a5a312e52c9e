"""Per-vertex ids: segments, labels and ground truth."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels
from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d.scans.names import Folder
from sam3d.scans.text import read_json
from sam3d.scans.truth.benchmark_truth import is_benchmark_truth, scored_ids
from sam3d.scans.truth.classes import (
    LABEL_MAP_NAME,
    LabelMap,
    find_label_map,
    normal_name,
    read_label_map,
)
from sam3d.scans.truth.label_files import Vertices, read_predictions
from sam3d.scans.truth.predictions import Predictions

VOID_CLASSES = ("wall", "floor", "ceiling")


@dataclass(frozen=True, eq=False)
class Truth:
    """The ground-truth instances of a scene."""

    labels: Labels
    """(N,): one id per vertex, with -1 void."""
    names: Mapping[int, str]
    """The class of each id whose class is known."""
    protocol: str
    """The sentence that says what is void, to be quoted with any score."""
    warning: str = ""
    """Names the wanted classes that match nothing."""
    segments: Path | None = None
    """The file that an aggregation's segments were read from."""


def read_segments(path: Path | str, vertex_count: int | None) -> Labels:
    """(N,) ids from a segs.json as written, or from any file that `read_labels` reads."""
    return read_labels(path, vertex_count)


def write_segments(path: Path, segments: Labels, k: float, min_size: int, scene: str) -> None:
    """Write (N,) `segments` as a segs.json, as ScanNet's Segmentator does."""
    content = {
        "params": {"kThresh": k, "segMinVerts": min_size},
        "sceneId": scene,
        "segIndices": segments.tolist(),
    }
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, separators=(",", ":")), encoding="utf-8")


def read_labels(path: Path | str, vertices: Vertices = None) -> Labels:
    """(N,) ids from any file that `read_predictions` reads. Negative ids become -1."""
    return read_predictions(path, vertices).labels


def read_truth(
    path: Path | str,
    vertices: Vertices = None,
    segments: Path | None = None,
    classes: Collection[str] | None = None,
    label_map: Path | None = None,
) -> Truth:
    """Ground truth from ScanNet's aggregation.json, or from any file that `read_labels` reads.

    An aggregation's ids are those of the segs.json that it names, so that file is used if it lies
    beside it, and else `segments`. With `classes`, instances of any other class are void.
    `label_map` is ScanNet's TSV, which gives the raw labels their classes. Unset, it is looked for.
    """
    path = Path(path)
    wanted = None if classes is None else sorted(set(map(normal_name, classes)))
    label_map = label_map or (find_label_map(path) if wanted else None)
    content = read_json(path) if path.suffix.lower() == ".json" else {}
    if "segGroups" in content:
        segments = _segments_of(path, content, segments)
        return _aggregation_truth(path, content, segments, vertices, wanted, label_map)
    return as_truth(read_predictions(path, vertices), path, wanted, label_map)


def as_truth(
    found: Predictions, path: Path, wanted: list[str] | None = None, label_map: Path | None = None
) -> Truth:
    """The labels read from `path` as ground truth, in which a benchmark's ids have their void."""
    labels = found.labels
    if is_benchmark_truth(np.unique(labels)):
        return _benchmark_truth(labels, wanted, label_map)
    if wanted is not None:
        raise Sam3dError(
            f"{path} names no classes. A class list needs an aggregation.json, or the benchmark's "
            "ids (class × 1000 + instance)."
        )
    remarks = ["Class-agnostic, on per-vertex ids; negative ids are void.", found.note]
    if found.overlapping:
        remarks.append("Where true masks overlap, the surest has the vertex, or else the smallest.")
    return Truth(labels, {}, " ".join(filter(None, remarks)))


def has_classes(truth: Path) -> bool:
    """Whether a list of classes can apply to this ground truth."""
    if truth.is_dir() or truth.name == "instances.csv":
        return False
    is_aggregation = truth.suffix.lower() == ".json" and "segGroups" in read_json(truth)
    return is_aggregation or is_benchmark_truth(np.unique(read_labels(truth)))


def _benchmark_truth(labels: Labels, wanted: list[str] | None, map_path: Path | None) -> Truth:
    label_map = read_label_map(map_path) if map_path else LabelMap()
    scored = scored_ids(np.unique(labels), wanted, label_map)
    return Truth(
        np.where(np.isin(labels, list(scored.names)), labels, UNLABELLED).astype(np.int32),
        scored.names,
        f"Class-agnostic, on {scored.benchmark}'s benchmark ids (class × 1000 + instance); "
        f"unannotated vertices, {scored.void} are void.",
        _unmatched_warning(scored.unknown, map_path),
    )


def _aggregation_truth(
    path: Path,
    content: dict[str, Any],
    segments: Path,
    vertices: Vertices,
    wanted: list[str] | None,
    map_path: Path | None,
) -> Truth:
    known, segment_of = np.unique(read_labels(segments, vertices), return_inverse=True)
    groups = _groups(content, path)
    present = {normal_name(name) for name, _ in groups}
    unmatched = [name for name in wanted or () if name not in present]
    if wanted is None:
        scored, void = present - set(VOID_CLASSES), "walls, floors and ceilings"
    elif map_path:
        label_map = read_label_map(map_path)
        scored = label_map.labels_of(wanted)
        void = f"all but {len(wanted)} classes, as {map_path.name} maps them,"
        unmatched = [name for name in unmatched if not label_map.knows(name)]
    else:
        scored, void = set(wanted), f"all but {len(wanted)} classes, by their raw labels,"
    instance_of = np.full(len(known), UNLABELLED, np.int32)
    names = {}
    for instance, (name, members) in enumerate(groups):
        if not np.isin(members, known).all():
            raise Sam3dError(
                f"{path} uses segments that {segments} lacks. Put the segs.json that it was "
                "drawn on beside it."
            )
        if normal_name(name) in scored:
            instance_of[np.searchsorted(known, members)] = instance
            names[instance] = name
    protocol = (
        f"Class-agnostic, on labelled segment groups; unannotated vertices and {void} are void."
    )
    warning = _unmatched_warning(unmatched, map_path)
    return Truth(instance_of[segment_of], names, protocol, warning, segments)


def _unmatched_warning(names: Collection[str], map_path: Path | None) -> str:
    if not names:
        return ""
    remedy = (
        f"Check them against {map_path.name}."
        if map_path
        else f"For a benchmark's classes, give ScanNet's {LABEL_MAP_NAME} with --label-map."
    )
    return f"These classes match nothing in the ground truth: {', '.join(names)}. {remedy}"


def _groups(content: dict[str, Any], path: Path) -> list[tuple[str, Array]]:
    try:
        groups = [(str(g["label"]), tuple(map(int, g["segments"]))) for g in content["segGroups"]]
        # Some of ScanNet's files list every object twice.
        return [(name, np.array(members, np.int64)) for name, members in dict.fromkeys(groups)]
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise Sam3dError(f"{path} is damaged: each group needs a label and segments.") from error


def _segments_of(path: Path, content: dict[str, Any], given: Path | None) -> Path:
    beside = Folder(path.parent).files("*.segs.json")
    named = str(content.get("segmentsFile", ""))
    for file in beside:
        if named == file.name or named.endswith((f".{file.name}", f"/{file.name}")):
            return file
    scene = path.name.removesuffix(".aggregation.json")
    stems = (f"{scene}_vh_clean_2.", f"{scene}.")
    own = [file for stem in stems for file in beside if file.name.startswith(stem)]
    if found := given or next(iter(own), None) or (beside[0] if len(beside) == 1 else None):
        return found
    raise Sam3dError(f"{path} needs its segs.json. Put that beside it, or give --segments.")
