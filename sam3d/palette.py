"""Colours for labels: stable across levels and parameters, and distinct between neighbours."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sam3d.arrays import Array, Colors, Indices, Labels
from sam3d.counting import count_labels, label_pairs
from sam3d.masks.numbering import MaskSet
from sam3d.merging.decisions import Decisions
from sam3d.merging.tree import MergeTree
from sam3d.parallel import kernel, parallel_map
from sam3d.params import Params
from sam3d.pipeline import Pipeline
from sam3d.refinement.stage import Refinement
from sam3d.result import Result

GREY = (168, 168, 168)
"""Unlabelled. No swatch is near it."""

_REFERENCE_DELTAS = {0.5: 3.0, 0.3: 1.0, 0.7: 1.0}  # with their weights
_PIXEL_STEP = 4
_SIZEABLE = 30  # voxels


def _from_hex(text: str) -> Colors:
    return np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, 3)


SWATCHES = {
    "default": _from_hex(
        "4f8fdd f2993a 5dbb63 e5565b a078d6 3cc0c4 f2cf4a ee86bd a9714b a9cf4f "
        "2f62b3 d2691e 2e8b62 b03a5b 7048a8 8fd0f2 ffb9a0 c9b0f0 9fe0b4 c24fb8 "
        "1f8a9e b89b25 6c8c2a ff7f66 7f8cf5 f5e49a f7c2dc 8c4a7a 35d0a0 d9ab76"
    ),
    # Okabe and Ito's colours, and Paul Tol's muted scheme.
    "colorblind": _from_hex(
        "0072b2 e69f00 009e73 cc79a7 56b4e9 d55e00 f0e442 332288 882255 999933 ddcc77 117733"
    ),
}


@dataclass(frozen=True, eq=False)
class Palette:
    """One colour a 2D mask. A group takes the colour of its largest mask, in pixels."""

    swatches: Colors
    colors: Colors
    areas: Array
    touching: Array
    """Rows of (mask, mask, border length) for masks that touch in their frame."""

    @classmethod
    def for_scan(cls, pipeline: Pipeline, params: Params, swatches: str = "default") -> "Palette":
        """Depends on the masks alone: neighbours are judged at the default merge parameters."""
        reference = Params(
            sam_iou=params.sam_iou, sam_stability=params.sam_stability, sam_nms=params.sam_nms
        )
        masks = pipeline.masks(reference)
        areas, touching = _measure_masks(masks)
        contacts, weights = [], np.zeros(len(masks))
        for delta, weight in _REFERENCE_DELTAS.items():
            tree = pipeline.merge(reference.changed(delta=delta))
            pairs = _meetings(tree, touching)
            for level in tree.levels if delta == reference.delta else tree.levels[-1:]:
                owners = np.concatenate([node.owners for node in level])
                leaders = _leaders(owners, areas)[owners]
                share = weight if len(level) == 1 else 0.2
                contacts.append(np.column_stack([leaders[pairs[:, :2]], pairs[:, 2] * share]))
            sizes = count_labels(tree.root.labels, 0, len(masks))
            weights += weight * np.bincount(_leaders(owners, areas), sizes, len(masks))
        chosen = _choose(SWATCHES[swatches], np.concatenate(contacts), weights)
        return cls(SWATCHES[swatches], SWATCHES[swatches][chosen], areas, touching)

    def adapted(self, tree: MergeTree) -> "Palette":
        """Where two sizeable neighbours at this tree's root look alike, the smaller changes."""
        owners, pairs = tree.root.owners, _meetings(tree, self.touching)
        leaders = _leaders(owners, self.areas)
        sizes = np.bincount(leaders, count_labels(tree.root.labels, 0, len(owners)), len(owners))
        contacts = np.column_stack([leaders[owners][pairs[:, :2]], pairs[:, 2]])
        a, b = contacts[contacts[:, 0] != contacts[:, 1], :2].T
        smaller = np.choose(sizes[a] < sizes[b], (b, a))
        fixed = _nearest_swatches(self.colors, self.swatches)
        clashing = (_likeness(self.swatches)[fixed[a], fixed[b]] > 0.6) & (
            sizes[smaller] >= _SIZEABLE
        )
        if not clashing.any():
            return self
        fixed[smaller[clashing]] = -1
        return replace(self, colors=self.swatches[_choose(self.swatches, contacts, sizes, fixed)])

    def table(self, owners: Labels, first: int = 0) -> Colors:
        """A colour for each id, given the ids that masks from `first` on carry; see `paint`."""
        owners = owners[: len(self.areas) - first]
        colors, span = self.colors.copy(), slice(first, first + len(owners))
        colors[span] = colors[span][_leaders(owners - first, self.areas[span])]
        return colors

    def scene_table(self, result: Result) -> Colors:
        """A colour for each of a result's labels. Instances that are geometry only are pale."""
        if result.refinement:
            return self._refined_table(result, result.refinement)
        if not result.ensemble:
            return self.table(result.tree.root.owners)
        is_fill = result.params.ensemble_mode == "fill"
        colors = self.table((result.tree.root if is_fill else result.ensemble).owners)
        return np.concatenate([colors, self.pale(len(result.ensemble.owners) - len(colors))])

    def pale(self, count: int) -> Colors:
        """Colours for segments that no mask claims."""
        swatches = (self.swatches * 0.45 + 215 * 0.55).astype(np.uint8)
        return swatches[np.arange(count) * 7 % len(swatches)]

    def _refined_table(self, result: Result, refinement: Refinement) -> Colors:
        """The tree's instances keep their colours, and new ones differ from their neighbours."""
        parts, labels = refinement.basis.parts, refinement.unit_labels
        colors = self.table(result.tree.root.owners)
        is_new = np.zeros(len(colors), np.bool_)
        is_new[labels[labels < len(colors)]] = True
        is_new[result.transferred[result.transferred >= 0]] = False
        fixed = np.where(is_new, -1, _nearest_swatches(colors, self.swatches))
        contacts = np.column_stack([labels[parts.pairs], parts.borders])
        contacts = contacts[contacts[:, :2].max(axis=1) < len(colors)]
        sizes = np.bincount(labels, parts.sizes, len(colors))[: len(colors)]
        chosen = self.swatches[_choose(self.swatches, contacts, sizes, fixed)]
        return np.concatenate([np.where(is_new[:, None], chosen, colors), self.pale(len(labels))])


def paint(table: Colors, labels: Labels) -> Colors:
    """Each label's colour in `table`; unlabelled is grey."""
    return np.concatenate([table, np.array([GREY], np.uint8)]).take(labels, axis=0)


def distinct_table(
    labels: Labels,
    edges: Indices,
    swatches: Colors = SWATCHES["default"],
    like: tuple[Labels, Colors] | None = None,
) -> Colors:
    """Colours for any labelling of a graph's vertices, such as segments or ground truth.

    `like` is another labelling of them with its table: a label borrows the colour of the one
    there that it overlaps best, one to one, so that two pictures can be compared.
    """
    sizes = count_labels(labels, 0, int(labels.max(initial=-1)) + 1)
    contacts = label_pairs(labels[edges[:, 0]], labels[edges[:, 1]])
    borrowed = _borrowed(labels, *like) if like else {}
    fixed = np.full(len(sizes), -1)
    if borrowed:
        fixed[list(borrowed)] = _nearest_swatches(np.array(list(borrowed.values())), swatches)
    table = swatches[_choose(swatches, contacts, sizes, fixed)]
    for label, color in borrowed.items():
        table[label] = color
    return table


def _nearest_swatches(colors: Colors, swatches: Colors) -> Array:
    return np.asarray(((colors[:, None].astype(int) - swatches) ** 2).sum(axis=2).argmin(axis=1))


def _borrowed(labels: Labels, others: Labels, table: Colors) -> dict[int, Colors]:
    pairs = label_pairs(labels, others)
    borrowed: dict[int, Colors] = {}
    lent = set()
    for label, other, _ in pairs[np.argsort(-pairs[:, 2], kind="stable")].tolist():
        if label not in borrowed and other not in lent:
            borrowed[label] = table[other]
            lent.add(other)
    return borrowed


def _measure_masks(masks: MaskSet) -> tuple[Array, Array]:
    """Each mask's area, and rows of (mask, mask, border length) for those that touch in a frame."""

    def measure(frame: int) -> tuple[Array, Array]:
        first, end = masks.starts[frame : frame + 2]
        image = masks.depth_images[frame][::_PIXEL_STEP, ::_PIXEL_STEP].astype(np.int32) - 1
        before = np.concatenate([image[:-2].ravel(), image[:, :-2].ravel()])
        after = np.concatenate([image[2:].ravel(), image[:, 2:].ravel()])
        return count_labels(image.ravel(), 0, end - first), label_pairs(before, after) + (
            np.array([first, first, 0])
        )

    areas, touching = zip(*parallel_map(measure, range(len(masks.frames))), strict=True)
    return np.concatenate(areas), np.concatenate(touching)


def _meetings(tree: MergeTree, touching: Array) -> Array:
    """`touching`, and such rows for the masks that overlapped in any merge."""
    rows = Decisions.stacked(node.decisions for node in tree.merges)
    return np.concatenate([touching, np.column_stack([rows.source, rows.target, rows.overlap])])


def _lab(swatches: Colors) -> Array:
    return np.asarray(cv2.cvtColor(swatches[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0])


def _likeness(swatches: Colors) -> Array:
    """For each two swatches, 1 if they look the same, falling to 0."""
    lab = _lab(swatches)
    gaps = np.linalg.norm((lab[:, None] - lab) * (0.7, 1, 1), axis=2)  # shading varies lightness
    return np.asarray(np.exp(-((gaps / 24) ** 2)), np.float64)


def _leaders(owners: Labels, areas: Array) -> Array:
    """For each id, the largest mask that carries it; an id that none carries leads itself."""
    leaders, order = np.arange(len(owners)), np.argsort(areas, kind="stable")
    leaders[owners[order]] = order
    return leaders


def _choose(swatches: Colors, contacts: Array, sizes: Array, fixed: Array | None = None) -> Array:
    """A swatch for each id, largest first. `contacts` has rows of (id, id, weight)."""
    lab = _lab(swatches)
    ends = contacts[:, :2].astype(np.int64)
    apart = ends[:, 0] != ends[:, 1]
    ends = np.concatenate([ends[apart], ends[apart, ::-1]])
    order = np.argsort(ends[:, 0], kind="stable")
    starts = np.searchsorted(ends[order, 0], np.arange(len(sizes) + 1))
    weights = np.sqrt(np.tile(contacts[apart, 2], 2)[order].astype(np.float64))
    chosen = np.full(len(sizes), -1) if fixed is None else fixed.copy()
    by_size = np.argsort(-sizes, kind="stable")
    # Floors and walls get the quiet swatches, which leaves the strong ones for the things on them.
    loudness = (100 - lab[:, 0] + np.hypot(lab[:, 1], lab[:, 2])).astype(np.float64)
    glare = sizes / max(sizes.sum(), 1), loudness
    _greedy(chosen, by_size, starts, ends[order, 1], weights, _likeness(swatches), glare)
    return chosen


@kernel
def _greedy(
    chosen: Array,
    order: Array,
    starts: Array,
    others: Array,
    weights: Array,
    likeness: Array,
    glare: tuple[Array, Array],
) -> None:
    uses = np.zeros(len(likeness))
    for item in order:
        if chosen[item] < 0:
            costs = (uses - uses.min()) * 0.5  # so that distant labels differ too
            costs += glare[0][item] * glare[1]
            for contact in range(starts[item], starts[item + 1]):
                taken = chosen[others[contact]]
                if taken >= 0:
                    costs[taken] += glare[0][item] * glare[1].max()  # quiet never beats distinct
                    for swatch in range(len(costs)):
                        costs[swatch] += weights[contact] * likeness[taken, swatch]
            chosen[item] = np.argmin(costs)
        uses[chosen[item]] += 1
