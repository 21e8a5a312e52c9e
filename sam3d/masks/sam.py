"""Masks from SAM, computed once and then read from the cache."""

import threading
import time
import weakref
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from sam3d.common.arrays import Labels
from sam3d.common.parallel import THREADS, parallel_map
from sam3d.common.storage import cache_folder
from sam3d.errors import Cancelled, Sam3dError
from sam3d.mask_sources import FULL_GRID, FULL_INPUT_SIZE, SamOptions
from sam3d.masks.cache import CandidateCache, image_key
from sam3d.masks.candidates import Candidates
from sam3d.masks.models import choose_model, published_size, remember_rate, runs_side_by_side
from sam3d.masks.source import COMPUTING, MaskModel, MaskSource
from sam3d.masks.weights import PUBLISHED, fetch_weights
from sam3d.params import Params, SamThresholds
from sam3d.progress import Progress, silent
from sam3d.scans.model import Frame

if TYPE_CHECKING:
    from sam3d.masks.inference.generator import Generator

LOOSEST_KEPT = SamThresholds(predicted_iou=0.8, stability=0.88)
"""Every run caches candidates down to these scores, which costs little and saves running again."""
_FEW_PROMPTS = 256
"""With no more prompts than this, all masks are cached."""
_POLL_SECONDS = 0.2

_keys: weakref.WeakKeyDictionary[Frame, str] = weakref.WeakKeyDictionary()
_loaded: dict[MaskModel, "Generator"] = {}
"""At most one network per process. It uses every core, so threads take turns with it."""
_network_lock = threading.RLock()


@dataclass(frozen=True)
class SamMasks(MaskSource):
    """Masks from SAM's automatic generator, by way of the cache.

    Only computing a missing frame imports torch. A method that is given `thresholds` uses them in
    place of the source's own.
    """

    model: MaskModel
    thresholds: SamThresholds = field(default_factory=SamThresholds)

    published_models: ClassVar = {name: f"SAM {one.title}" for name, one in PUBLISHED.items()}
    has_nested_masks = True

    @classmethod
    def open(cls, options: SamOptions, precision: str | None = None) -> Self:
        return cls(
            choose_model(
                options.model,
                options.device,
                precision,
                input_size=options.input_size,
                prompts=options.prompts,
            )
        )

    @classmethod
    def input_files(cls, options: SamOptions) -> dict[str, Path]:
        model = options.model
        return {"model": Path(model)} if model and not published_size(model) else {}

    def tuned(self, params: Params) -> Self:
        return replace(self, thresholds=params.thresholds)

    @property
    def key(self) -> Hashable:
        return self.model.key, self.model.precision, self.thresholds

    @property
    def running_model(self) -> MaskModel:
        return self.model

    def missing(
        self, frames: Sequence[Frame], thresholds: SamThresholds | None = None
    ) -> list[Frame]:
        wanted = thresholds or self.thresholds
        absent = parallel_map(lambda frame: self._load(frame, wanted) is None, frames)
        return [frame for frame, flag in zip(frames, absent, strict=True) if flag]

    def compute(self, frames: Sequence[Frame], progress: Progress) -> None:
        self.prepare(frames, self.thresholds, progress)

    def prepare(
        self, frames: Sequence[Frame], thresholds: SamThresholds, progress: Progress = silent
    ) -> None:
        """Run SAM on the missing frames. Progress repeats within a frame, which allows a cancel."""
        missing = self.missing(frames, thresholds)
        if len(missing) >= THREADS > 1 and runs_side_by_side(self.model):
            with _network_lock:
                self._compute_side_by_side(missing, thresholds, progress)
            return
        for done, frame in enumerate(missing):
            with _network_lock:
                # Another thread or process may have computed it in the meantime.
                if self._load(frame, thresholds) is None:
                    generator = _generator(self.model, progress)
                    start = time.perf_counter()
                    self._compute(generator, frame, thresholds, _poll(progress, done, len(missing)))
                    remember_rate(self.model, time.perf_counter() - start)
            progress(COMPUTING, done + 1, len(missing))

    def candidates(self, frame: Frame, thresholds: SamThresholds | None = None) -> Candidates:
        """A computed frame's nested masks after NMS. A `box_nms` of 1 keeps the duplicates too."""
        wanted = thresholds or self.thresholds
        stored = self._load(frame, wanted)
        if stored is None:
            raise Sam3dError(
                f"The masks of frame {frame.name} are not in {self._cache.folder}, or are "
                "damaged. Compute the masks again."
            )
        if share := frame.largest_mask_share:
            return stored.without_silhouettes(frame.read_depth().values > 0, share, wanted)
        return stored.select(wanted)

    def nested_masks(self, frame: Frame) -> Candidates:
        return self.candidates(frame)

    def read(self, frame: Frame, thresholds: SamThresholds | None = None) -> Labels:
        return self.candidates(frame, thresholds).flatten()

    def describe(self) -> dict[str, str]:
        model = self.model
        digest = {} if model.name in PUBLISHED else {"digest": model.key.partition("-")[0]}
        sizes = {"input_size": str(model.input_size), "prompts": str(model.prompts)}
        sizes = {} if (model.input_size, model.prompts) == (FULL_INPUT_SIZE, FULL_GRID) else sizes
        where = {"device": model.device, "precision": model.precision}
        return {"source": "SAM", "model": model.name, **digest, **sizes, **where}

    @property
    def _cache(self) -> CandidateCache:
        return CandidateCache(
            cache_folder() / "masks-1" / f"{self.model.key}-{self.model.precision}"
        )

    def _load(self, frame: Frame, thresholds: SamThresholds) -> Candidates | None:
        if frame not in _keys:
            _keys[frame] = image_key(frame.read_color())
        return self._cache.load(_keys[frame], thresholds)

    def _compute(
        self,
        generator: "Generator",
        frame: Frame,
        thresholds: SamThresholds,
        poll: Callable[[], None],
    ) -> None:
        image = frame.read_color()
        _keys[frame] = key = image_key(image)
        loosest = SamThresholds(0.0, 0.0) if self.model.prompts <= _FEW_PROMPTS else LOOSEST_KEPT
        kept = SamThresholds(
            min(thresholds.predicted_iou, loosest.predicted_iou),
            min(thresholds.stability, loosest.stability),
        )
        self._cache.store(key, kept, generator.generate(image, kept, poll))

    def _compute_side_by_side(
        self, frames: Sequence[Frame], thresholds: SamThresholds, progress: Progress
    ) -> None:
        """Each core takes whole frames, from reading the image to writing the masks."""
        generator, stopped = _generator(self.model, progress), threading.Event()
        from sam3d.masks.inference.generator import single_threaded_workers

        def poll() -> None:
            if stopped.is_set():
                raise Cancelled

        def compute(frame: Frame) -> None:
            if self._load(frame, thresholds) is None:
                self._compute(generator, frame, thresholds, poll)

        start = time.perf_counter()
        with single_threaded_workers() as workers:
            try:
                # Few frames are under way at once, so `progress` can hold the work back.
                tasks = [workers.submit(compute, frame) for frame in frames[:THREADS]]
                for done in range(len(frames)):
                    if len(tasks) < len(frames):
                        tasks.append(workers.submit(compute, frames[len(tasks)]))
                    while True:
                        progress(COMPUTING, done, len(frames))
                        if wait([tasks[done]], _POLL_SECONDS).done:
                            break
                    tasks[done].result()
                    if (done + 1) % THREADS == 0:
                        remember_rate(self.model, (time.perf_counter() - start) / (done + 1))
            finally:
                stopped.set()
        progress(COMPUTING, len(frames), len(frames))


def _generator(model: MaskModel, progress: Progress) -> "Generator":
    if model not in _loaded:
        _loaded.clear()
        published = model.name in PUBLISHED
        loading = f"Loading {model.title}"
        progress(loading, 0, 0)
        from sam3d.masks.inference.generator import Generator, check_device
        from sam3d.masks.inference.network import load_network

        check_device(model.device)
        path = fetch_weights(model.name, progress) if published else Path(model.name)
        progress(loading, 0, 0)
        network = load_network(path, model.name if published else None)
        _loaded[model] = Generator(network, model)
    return _loaded[model]


def _poll(progress: Progress, done: int, total: int) -> Callable[[], None]:
    due = 0.0

    def poll() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _POLL_SECONDS
            progress(COMPUTING, done, total)

    return poll
