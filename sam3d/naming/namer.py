"""Names and search for the results of one scan."""

import hashlib
import itertools
import threading
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from sam3d.common.arrays import Array, Colors, Labels, Points
from sam3d.common.label_ops import members
from sam3d.errors import Sam3dError
from sam3d.naming import matching
from sam3d.naming.crops import choose_views, crops, random_crops
from sam3d.naming.features import InstanceFeatures
from sam3d.naming.model import BATCH, FEATURE_SIZE, Siglip, normalized
from sam3d.naming.vocabulary import DEFAULT, expanded, read_names
from sam3d.progress import Progress, silent
from sam3d.result import Result
from sam3d.scans.model import Scan
from sam3d.scans.up import estimate_up

_SCAN_SHARE = 0.5
"""How much of the scan's mean feature is taken away. It holds the blur, the light and the room."""

_keys: WeakKeyDictionary[Result, dict[int, bytes]] = WeakKeyDictionary()


def instance_keys(result: Result) -> dict[int, bytes]:
    """By id, a digest of the instance's points: the same in any result that has that instance."""
    if result not in _keys:
        _keys[result] = {i: _key(own) for i, own in _split(result.points, result.labels).items()}
    return _keys[result]


class Namer:
    """Names and searches a scan's instances. Keep it: no instance is looked at twice."""

    def __init__(self, scan: Scan, model: Siglip | None = None) -> None:
        self._frames, self._up = scan.frames, estimate_up(scan)
        self._model = model or Siglip(scan.options.device)
        self._scan_mean: Array | None = None
        self._known: dict[bytes, tuple[Array, Array] | None] = {}
        """Each instance's vector and size; None if no frame sees it."""
        self._results: WeakKeyDictionary[Result, InstanceFeatures] = WeakKeyDictionary()
        self._computing = threading.Lock()

    def suggest(
        self, result: Result, names: Sequence[str] | str = DEFAULT, progress: Progress = silent
    ) -> dict[int, str]:
        """The model's name for each instance that a frame sees. One string is read as `--names`."""
        if not (name_list := expanded(read_names(names) if isinstance(names, str) else names)):
            raise Sam3dError(f"The list of names is empty. Give some, or {DEFAULT!r}.")
        features = self.features(result, progress)
        return matching.best_names(features, name_list, self._model, progress)

    def search(
        self, result: Result, text: str, progress: Progress = silent
    ) -> list[matching.Match]:
        """The instances, best first."""
        matching.require_query(text)
        features = self.features(result, progress)
        return matching.search(features, text, result.names, self._model, progress)

    def features(self, result: Result, progress: Progress = silent) -> InstanceFeatures:
        if result not in self._results:
            self._results[result] = self.features_of(result.points, result.labels, progress)
        return self._results[result]

    def features_of(
        self, points: Points, labels: Labels, progress: Progress = silent
    ) -> InstanceFeatures:
        """For any labelling of points on the scan's surface."""
        instances = _split(points, labels)
        keys = {instance: _key(own) for instance, own in instances.items()}
        with self._computing:
            new = {key: instances[i] for i, key in keys.items() if key not in self._known}
            if new:
                self._known |= zip(new, self._describe([*new.values()], progress), strict=True)
        seen = {i: known for i, key in keys.items() if (known := self._known[key])}
        return InstanceFeatures(
            np.array(list(seen), np.int32),
            np.array([vector for vector, _ in seen.values()], np.float32).reshape(-1, FEATURE_SIZE),
            np.array([size for _, size in seen.values()], np.float32).reshape(-1, 2),
            np.array([len(instances[i]) for i in seen], np.int32),
        )

    def _describe(
        self, instances: list[Points], progress: Progress
    ) -> list[tuple[Array, Array] | None]:
        if self._scan_mean is None:
            progress("Looking at the scan", 0, 0)
            self._scan_mean = self._model.pictures(random_crops(self._frames), progress).mean(0)
        chosen = choose_views(self._frames, instances, progress)
        pictures = (crops(self._frames[index], views, self._up) for index, views in chosen.items())
        total = sum(map(len, chosen.values()))
        sums = self._summed(itertools.chain.from_iterable(pictures), total, progress)
        return [
            (normalized(sums[index]) - _SCAN_SHARE * self._scan_mean, _size(points, self._up))
            if index in sums
            else None
            for index, points in enumerate(instances)
        ]

    def _summed(
        self, pictures: Iterable[tuple[int, Colors]], total: int, progress: Progress
    ) -> dict[int, Array]:
        """The sum of the features of each instance's pictures."""
        sums, stream, done = dict[int, Array](), iter(pictures), 0
        while batch := list(itertools.islice(stream, BATCH)):
            progress("Encoding views of instances", done, total)
            features = self._model.pictures([picture for _, picture in batch], progress)
            for (index, _), feature in zip(batch, features, strict=True):
                sums[index] = sums.get(index, 0) + feature
            done += len(batch)
        return sums


def _split(points: Points, labels: Labels) -> dict[int, Points]:
    ids = np.unique(labels[labels >= 0]).tolist()
    return {i: points[own] for i, own in zip(ids, members(labels, ids), strict=True)}


def _key(points: Points) -> bytes:
    return hashlib.sha256(points.tobytes()).digest()


def _size(points: Points, up: Array) -> Array:
    """The length along the main horizontal direction and the height, without stray points."""
    offsets = points - points.mean(axis=0)
    heights = offsets @ up
    level = offsets - heights[:, None] * up
    along = level @ np.linalg.eigh(level.T @ level)[1][:, -1]
    return np.asarray(np.ptp(np.percentile([along, heights], [1, 99], axis=1), axis=0))
