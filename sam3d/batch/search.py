"""Searching a run's folder by text. With its features at hand, the engine is never imported."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sam3d.common.storage import cache_folder
from sam3d.errors import Sam3dError
from sam3d.naming import matching, weights
from sam3d.naming.features import InstanceFeatures
from sam3d.naming.model import Siglip
from sam3d.progress import Progress
from sam3d.scans.text import read_json

NAMES, FEATURES = "names.json", "features.npz"
_LABELS, _SUMMARY, _SCENE = "labels.npy", "summary.json", "scene.ply"
_UNUSED_OPTIONS = ("mesh", "segments", "truth", "label_map")


def labels_file_digest(folder: Path) -> str:
    """What ties a file of features to a run's labels."""
    return hashlib.sha256((folder / _LABELS).read_bytes()).hexdigest()


def search_run(
    folder: Path, text: str, device: str | None, progress: Progress, tell: Callable[[str], None]
) -> dict[str, Any]:
    """The instances' ids, best first, with their scores and any names that the run has."""
    matching.require_query(text)
    for name in (_LABELS, _SUMMARY):
        if not (folder / name).is_file():
            raise Sam3dError(f"{folder} has no {name}. Give a folder that sam3d run wrote.")
    digest, model = labels_file_digest(folder), Siglip(device, tell=tell)
    summary = read_json(folder / _SUMMARY)
    # A search leaves the folder as it is, so features that it computes go to the cache.
    key = hashlib.sha256(ascii((digest, summary.get("inputs"))).encode()).hexdigest()[:32]
    cached = cache_folder() / "run-features" / f"{key}.npz"
    features = InstanceFeatures.load(folder / FEATURES, digest)
    if not (features := features or InstanceFeatures.load(cached, digest)):
        features = _compute(folder, summary, model, progress)
        with suppress(Sam3dError):
            features.save(cached, digest)
    names, typed = _names(folder, summary)
    matches = matching.search(features, text, {i: names[i] for i in typed}, model, progress)
    return {
        "query": text,
        "model": weights.REPOSITORY,
        "instances": [match.instance for match in matches],
        "scores": [match.score for match in matches],
        "names": [names.get(match.instance) for match in matches],
        "best": [match.instance for match in matches if match.is_best],
        "typed": sorted(typed),
    }


def _names(folder: Path, summary: dict[str, Any]) -> tuple[dict[int, str], set[int]]:
    """The run's names, and the instances whose names are not model-labelled."""
    if not (path := folder / NAMES).is_file():
        return {}, set()
    try:
        names = {int(instance): str(name) for instance, name in read_json(path).items()}
        return names, names.keys() - (summary.get("names") or {}).get("model_labelled", [])
    except (ValueError, TypeError, AttributeError):
        raise Sam3dError(f'{path} is not like {{"12": "chair"}}. Fix or remove it.') from None


def _compute(
    folder: Path, summary: dict[str, Any], model: Siglip, progress: Progress
) -> InstanceFeatures:
    """From the run's own points and labels, and the scan's frames. No mask is needed."""
    from sam3d.naming.namer import Namer
    from sam3d.scans import open_scan
    from sam3d.scans.surface import read_surface
    from sam3d.scans.truth.annotations import read_labels

    try:
        path, options = Path(summary["inputs"]["scan"]), dict(summary["inputs"]["options"])
    except (LookupError, TypeError, ValueError):
        raise Sam3dError(f"{folder / _SUMMARY} is not a run's. Run the scan again.") from None
    if not path.exists():
        raise Sam3dError(
            f"{folder} has no features yet, and the scan that they are made from is no longer at "
            f"{path}. Move it back, or run it again with --names default."
        )
    points, labels = read_surface(folder / _SCENE).points, read_labels(folder / _LABELS)
    if len(points) != len(labels):
        raise Sam3dError(
            f"{folder / _LABELS} has {len(labels):,} ids, but {_SCENE} has {len(points):,} "
            "vertices. Run the scan again."
        )
    used = {name: value for name, value in options.items() if name not in _UNUSED_OPTIONS}
    if not Path(used.get("masks", ".")).is_dir():  # They only narrow the choice of frames.
        del used["masks"]
    scan = open_scan(path, progress=progress, **used)
    return Namer(scan, model).features_of(points, labels, progress)
