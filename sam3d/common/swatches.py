"""The colours that labels can take, and choosing among them so that neighbours differ."""

import cv2
import numpy as np

from sam3d.common.arrays import Array, Colors, Indices, Labels
from sam3d.common.label_ops import count_labels, label_pairs, pair_off
from sam3d.common.parallel import kernel

GREY = (168, 168, 168)
"""Unlabelled. No swatch is near it."""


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


def paint(table: Colors, labels: Labels) -> Colors:
    """Each label's colour in `table`; unlabelled is grey."""
    if labels.max(initial=-1) > len(table) or labels.min(initial=-1) < -1:
        raise IndexError("a label has no colour in the table")
    colors = np.concatenate([table, np.array([GREY], np.uint8)], dtype=np.uint8)
    flat = np.require(labels, np.int32, ["C", "W"]).reshape(-1)
    return _paint(np.ascontiguousarray(colors), flat).reshape(*labels.shape, 3)


@kernel
def _paint(colors: Colors, labels: Labels) -> Colors:
    painted = np.empty((len(labels), 3), np.uint8)
    for i in range(len(labels)):
        for channel in range(3):
            painted[i, channel] = colors[labels[i], channel]
    return painted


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
    borrowers: list[int] = []
    borrowed = swatches[:0]
    if like:
        partners = pair_off(label_pairs(labels, like[0]))
        borrowers, borrowed = list(partners), like[1][list(partners.values())]
    fixed = np.full(len(sizes), -1)
    fixed[borrowers] = nearest_swatches(borrowed, swatches)
    table = swatches[choose_swatches(swatches, contacts, sizes, fixed)]
    table[borrowers] = borrowed
    return table


def nearest_swatches(colors: Colors, swatches: Colors) -> Array:
    """For each colour, the index of the swatch that is nearest in RGB."""
    return _nearest(np.array(colors, np.int32, order="C"), np.array(swatches, np.int32, order="C"))


@kernel
def _nearest(colors: Array, swatches: Array) -> Array:
    nearest = np.zeros(len(colors), np.int64)
    for i in range(len(colors)):
        least = 1 << 30
        for swatch in range(len(swatches)):
            squared = 0
            for channel in range(3):
                squared += (colors[i, channel] - swatches[swatch, channel]) ** 2
            nearest[i] = swatch if squared < least else nearest[i]
            least = min(least, squared)
    return nearest


def to_lab(colors: Colors) -> Array:
    return np.asarray(cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0])


def swatch_gaps(swatches: Colors) -> Array:
    """For each two swatches, their distance in CIELAB. Lightness counts less: shading varies it."""
    lab = to_lab(swatches)
    return np.asarray(np.linalg.norm((lab[:, None] - lab) * (0.7, 1, 1), axis=2), np.float64)


def swatch_likeness(swatches: Colors) -> Array:
    """For each two swatches, 1 if they look the same, falling to 0."""
    return np.exp(-((swatch_gaps(swatches) / 24) ** 2))


def choose_swatches(
    swatches: Colors, contacts: Array, sizes: Array, fixed: Array | None = None
) -> Array:
    """A swatch for each id, largest first. `contacts` has rows of (id, id, weight)."""
    lab = to_lab(swatches)
    starts, others, weights = _neighbours(contacts, len(sizes))
    chosen = np.full(len(sizes), -1) if fixed is None else fixed.copy()
    by_size = np.argsort(-sizes, kind="stable")
    # Floors and walls get the pale swatches, which leaves the vivid ones for the things on them.
    vividness = (100 - lab[:, 0] + np.hypot(lab[:, 1], lab[:, 2])).astype(np.float64)
    vividness_cost = sizes / max(sizes.sum(), 1), vividness
    _greedy(chosen, by_size, starts, others, weights, swatch_likeness(swatches), vividness_cost)
    return chosen


def separate_swatches(
    chosen: Array, contrast: Array, families: Array, contacts: Array, sizes: Array
) -> Array:
    """`chosen`, changed so that no two ids in contact look alike. The smaller of two gives way.

    `contrast`, S×S, is under 1 for swatches that look alike. An id keeps to its swatch's family.
    Where every swatch of that is like some larger neighbour's, it takes the least alike.
    """
    starts, others, _ = _neighbours(contacts, len(sizes))
    separated = chosen.copy()
    touching = np.flatnonzero(np.diff(starts))
    by_size = touching[np.argsort(-sizes[touching], kind="stable")]
    _separate(separated, by_size, starts, others, np.minimum(contrast, 1), families)
    return separated


def _neighbours(contacts: Array, count: int) -> tuple[Array, Array, Array]:
    """Where each id's neighbours start, the neighbours, and the roots of their weights."""
    return _by_id(
        np.array(contacts[:, :2], np.int64, order="C"), contacts[:, 2].astype(float), count
    )


@kernel
def _by_id(ends: Array, lengths: Array, count: int) -> tuple[Array, Array, Array]:
    """A counting sort of the contacts between different ids, each in both directions."""
    starts = np.zeros(count + 2, np.int64)
    for row in range(len(ends)):
        for side in range(2):
            starts[ends[row, side] + 2] += ends[row, 0] != ends[row, 1]
    starts = np.cumsum(starts)
    others, weights = np.empty(starts[-1], np.int64), np.empty(starts[-1])
    for side in range(2):
        for row in range(len(ends)):
            own, other = ends[row, side], ends[row, 1 - side]
            if own != other:
                others[starts[own + 1]], weights[starts[own + 1]] = other, np.sqrt(lengths[row])
                starts[own + 1] += 1
    return starts[:-1], others, weights


@kernel
def _separate(
    chosen: Array, order: Array, starts: Array, others: Array, contrast: Array, families: Array
) -> None:
    is_settled, uses = np.zeros(len(chosen), np.bool_), np.zeros(len(contrast))
    for item in order:
        least, clashes = np.ones(len(contrast)), np.zeros(len(contrast))
        for other in others[starts[item] : starts[item + 1]]:
            for swatch in range(len(contrast)):
                if is_settled[other]:
                    least[swatch] = min(least[swatch], contrast[chosen[other], swatch])
                else:
                    clashes[swatch] += contrast[chosen[other], swatch] < 1
        if least[chosen[item]] < 1:
            # First of all unlike the larger neighbours, then the smaller, and then seldom used.
            costs = 1e12 * (1 - least) + 1e3 * clashes + uses
            costs[families != families[chosen[item]]] = np.inf
            chosen[item] = np.argmin(costs)
        is_settled[item] = True
        uses[chosen[item]] += 1


@kernel
def _greedy(
    chosen: Array,
    order: Array,
    starts: Array,
    others: Array,
    weights: Array,
    likeness: Array,
    vividness_cost: tuple[Array, Array],
) -> None:
    uses = np.zeros(len(likeness))
    for item in order:
        if chosen[item] < 0:
            costs = (uses - uses.min()) * 0.5  # so that distant labels differ too
            costs += vividness_cost[0][item] * vividness_cost[1]
            for contact in range(starts[item], starts[item + 1]):
                taken = chosen[others[contact]]
                if taken >= 0:
                    # A neighbour's own swatch costs more than the most vivid one.
                    costs[taken] += vividness_cost[0][item] * vividness_cost[1].max()
                    for swatch in range(len(costs)):
                        costs[swatch] += weights[contact] * likeness[taken, swatch]
            chosen[item] = np.argmin(costs)
        uses[chosen[item]] += 1
