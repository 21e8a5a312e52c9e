"""Colours for a scan's masks, stable across levels and parameters."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from sam3d.common.arrays import Array, Colors, Labels
from sam3d.common.label_ops import border_pairs, count_labels, label_pairs, sum_pairs
from sam3d.common.parallel import parallel_map
from sam3d.common.swatches import (
    SWATCHES,
    choose_swatches,
    nearest_swatches,
    separate_swatches,
    swatch_gaps,
    swatch_likeness,
)
from sam3d.mask_sources import source_settings
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.tree import MergeTree
from sam3d.params import Params
from sam3d.pipeline import Pipeline
from sam3d.result import Result
from sam3d.stages.base import StageResult

_REFERENCE_DELTAS = {0.5: 3.0, 0.3: 1.0, 0.7: 1.0}  # with their weights
_PIXEL_STEP = 4
_SIZEABLE = 30  # voxels
_LEAST_GAPS = np.array([[30, 18], [18, 12]])
"""How far apart in CIELAB two touching instances must be, by whether each is vivid or pale."""


@dataclass(frozen=True, eq=False)
class Palette:
    """A colour for each of a scan's M 2D masks. A group takes that of its largest mask.

    `swatches` has shape (S, 3), `colors` (M, 3), and `areas`, in sampled pixels, (M,).
    """

    swatches: Colors
    colors: Colors
    areas: Array
    touching: Array
    """Rows of (mask, mask, border length) for masks that touch in their frame."""
    _scene_tables: WeakKeyDictionary[Result, Colors] = field(
        default_factory=WeakKeyDictionary, init=False
    )

    @classmethod
    def for_scan(cls, pipeline: Pipeline, params: Params, swatches: str = "default") -> "Palette":
        """A palette that depends on the masks alone: neighbours are judged at default merges."""
        reference = Params(**{name: value for name, value in params if name in source_settings()})
        masks = pipeline.masks(reference)
        areas, touching = _measure_masks(masks)
        contacts, weights = [], np.zeros(len(masks))
        for delta, weight in _REFERENCE_DELTAS.items():
            tree = pipeline.merge(reference.changed(delta=delta))
            pairs = _contacts(tree, touching)
            for level in tree.levels if delta == reference.delta else tree.levels[-1:]:
                mask_to_label = np.concatenate([node.mask_to_label for node in level])
                largest = _largest_masks(mask_to_label, areas)[mask_to_label]
                share = weight if len(level) == 1 else 0.2
                contacts.append(np.column_stack([largest[pairs[:, :2]], pairs[:, 2] * share]))
            sizes = count_labels(tree.root.labels, 0, len(masks))
            weights += weight * np.bincount(_largest_masks(mask_to_label, areas), sizes, len(masks))
        chosen = choose_swatches(SWATCHES[swatches], np.concatenate(contacts), weights)
        return cls(SWATCHES[swatches], SWATCHES[swatches][chosen], areas, touching)

    def adapted(self, tree: MergeTree) -> "Palette":
        """Where two sizeable neighbours at this tree's root look alike, the smaller changes."""
        mask_to_label, pairs = tree.root.mask_to_label, _contacts(tree, self.touching)
        largest = _largest_masks(mask_to_label, self.areas)
        sizes = np.bincount(
            largest, count_labels(tree.root.labels, 0, len(mask_to_label)), len(mask_to_label)
        )
        groups = largest[mask_to_label].astype(np.int32)
        contacts = sum_pairs(pairs, groups, 0, len(groups))
        a, b = contacts[contacts[:, 0] != contacts[:, 1], :2].T
        smaller = np.choose(sizes[a] < sizes[b], (b, a))
        fixed = nearest_swatches(self.colors, self.swatches)
        clashing = (swatch_likeness(self.swatches)[fixed[a], fixed[b]] > 0.6) & (
            sizes[smaller] >= _SIZEABLE
        )
        if not clashing.any():
            return self
        fixed[smaller[clashing]] = -1
        return replace(
            self, colors=self.swatches[choose_swatches(self.swatches, contacts, sizes, fixed)]
        )

    def table(self, mask_to_label: Labels, first: int = 0) -> Colors:
        """A colour for each id, given the ids that masks from `first` on carry; see `paint`."""
        mask_to_label = mask_to_label[: len(self.areas) - first]
        colors, span = self.colors.copy(), slice(first, first + len(mask_to_label))
        colors[span] = colors[span][_largest_masks(mask_to_label - first, self.areas[span])]
        return colors

    def scene_table(self, result: Result) -> Colors:
        """A colour for each of a result's labels. Instances that are geometry only are pale.

        Two that touch on the scene's surface never look alike: the smaller changes its colour.
        """
        if result not in self._scene_tables:
            self._scene_tables[result] = self._separated(self._inherited_table(result), result)
        return self._scene_tables[result].copy()

    def pale(self, count: int) -> Colors:
        """Colours for segments that no mask claims."""
        swatches = (self.swatches * 0.45 + 215 * 0.55).astype(np.uint8)
        return swatches[np.arange(count) * 7 % len(swatches)]

    def _inherited_table(self, result: Result) -> Colors:
        """The colours that follow from the masks. Labels past the method's are made by edits."""
        if stage := result.stage:
            own = self.table(stage.mask_to_label) if stage.merge else self._regrouped_table(stage)
            colors = np.concatenate([own, self.pale(stage.label_count - len(own))])
        else:
            colors = self.table(result.tree.root.mask_to_label)
        made = np.arange(len(colors), result.labels.max(initial=-1) + 1)
        return np.concatenate([colors, self.swatches[made * 7 % len(self.swatches)]])

    def _separated(self, table: Colors, result: Result) -> Colors:
        swatches = np.concatenate([self.swatches, self.pale(len(self.swatches))])
        is_pale = np.arange(len(swatches)) // len(self.swatches)
        contrast = swatch_gaps(swatches) / _LEAST_GAPS[is_pale[:, None], is_pale]
        sizes = count_labels(result.labels, 0, len(table))
        chosen, used = np.zeros(len(table), np.int64), np.flatnonzero(sizes)
        chosen[used] = nearest_swatches(table[used], swatches)
        contacts = border_pairs(result.labels, result.scene.graph.edges)
        table[used] = swatches[separate_swatches(chosen, contrast, is_pale, contacts, sizes)[used]]
        return table

    def _regrouped_table(self, stage: StageResult) -> Colors:
        """The tree's instances keep their colours, and new ones differ from their neighbours."""
        colors = self.table(stage.given.tree.root.mask_to_label)
        contacts, sizes = stage.contacts()
        contacts, sizes = contacts[contacts[:, :2].max(axis=1) < len(colors)], sizes[: len(colors)]
        is_new = (sizes > 0) & (count_labels(stage.given.transferred, 0, len(colors)) == 0)
        fixed = np.where(is_new, -1, nearest_swatches(colors, self.swatches))
        chosen = self.swatches[choose_swatches(self.swatches, contacts, sizes, fixed)]
        return np.where(is_new[:, None], chosen, colors)


def _measure_masks(masks: MaskSet) -> tuple[Array, Array]:
    """Each mask's area, and rows of (mask, mask, border length) for those that touch in a frame."""

    def measure(frame: int) -> tuple[Array, Array]:
        first, end = masks.starts[frame : frame + 2]
        image = masks.label_map(frame, _PIXEL_STEP)
        before = np.concatenate([image[:-2].ravel(), image[:, :-2].ravel()])
        after = np.concatenate([image[2:].ravel(), image[:, 2:].ravel()])
        return count_labels(image.ravel(), 0, end - first), label_pairs(before, after) + (
            np.array([first, first, 0])
        )

    areas, touching = zip(*parallel_map(measure, range(len(masks.frames))), strict=True)
    return np.concatenate(areas), np.concatenate(touching)


def _contacts(tree: MergeTree, touching: Array) -> Array:
    """`touching`, and such rows for the masks that overlapped in any merge."""
    rows = tree.decisions
    met = np.column_stack([rows.source, rows.target, rows.overlap])
    return np.concatenate([touching, met], dtype=np.int32)


def _largest_masks(mask_to_label: Labels, areas: Array) -> Array:
    """For each id, the largest mask that carries it; an id that none carries maps to itself."""
    count = len(mask_to_label)
    keys, best = areas.astype(np.int64) * count + np.arange(count), np.full(count, -1)
    np.maximum.at(best, mask_to_label, keys)  # of two as large, the later
    return np.where(best < 0, np.arange(count), best % max(count, 1))
