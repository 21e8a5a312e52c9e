"""Counting, renaming and uniting labels. The kernels are called from other kernels too."""

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels
from sam3d.common.parallel import kernel


@kernel
def count_labels(labels: Labels, first: int, count: int) -> Array:
    """How often each of the `count` ids from `first` on occurs."""
    # Neighbours mostly repeat a label, and four counters do not have to wait for each other.
    sizes = np.zeros(4 * (count + 1), np.int32)
    for i in range(len(labels)):
        sizes[np.uint64(4 * max(labels[i] - first + 1, 0) + (i & 3))] += 1
    return sizes[4::4] + sizes[5::4] + sizes[6::4] + sizes[7::4]


@kernel
def count_pairs(a: Labels, b: Labels, first: int, count: int) -> Array:
    """Rows of (a, b, occurrences), sorted, over the points where both are labelled.

    All ids lie among the `count` from `first` on. Neighbours mostly repeat a pair, so runs are
    chained under their `a` and summed afterwards.
    """
    runs = np.empty((len(a) + 1, 3), np.int32)  # b, length, the previous run of the same a
    latest = np.full(count, -1, np.int32)
    used = start = 0
    for end in range(1, len(a) + 1):
        if end == len(a) or (a[end] != a[end - 1]) | (b[end] != b[end - 1]):
            if (a[start] | b[start]) >= 0:
                slot = a[start] - first
                runs[used, 0], runs[used, 1] = b[start] - first, end - start
                runs[used, 2], latest[slot] = latest[slot], used
                used += 1
            start = end
    return _sum_chains(runs[:used], latest, first)


@kernel
def sum_pairs(pairs: Array, labels: Labels, first: int, count: int) -> Array:
    """Rows of `count_pairs` with each a and b replaced by its entry of `labels`, summed again."""
    runs = np.empty((len(pairs), 3), np.int32)
    latest = np.full(count, -1, np.int32)
    for row in range(len(pairs)):
        slot = np.uint64(labels[np.uint32(pairs[row, 0])] - first)
        runs[row, 0], runs[row, 1] = labels[np.uint32(pairs[row, 1])] - first, pairs[row, 2]
        runs[row, 2], latest[slot] = latest[slot], row
    return _sum_chains(runs, latest, first)


@kernel
def _sum_chains(runs: Array, latest: Array, first: int) -> Array:
    pairs = np.empty((len(runs), 3), np.int32)
    sums = np.zeros(len(latest), np.int32)
    rows = 0
    for slot in range(len(latest)):
        begin, run = rows, latest[slot]
        while run >= 0:
            other = runs[run, 0]
            if sums[other] == 0:
                insert_at = rows
                while insert_at > begin and pairs[insert_at - 1, 1] > other:
                    pairs[insert_at, 1] = pairs[insert_at - 1, 1]
                    insert_at -= 1
                pairs[insert_at, 1] = other
                rows += 1
            sums[other] += runs[run, 1]
            run = runs[run, 2]
        for row in range(begin, rows):
            other = pairs[row, 1]
            pairs[row, 0], pairs[row, 1], pairs[row, 2] = slot + first, other + first, sums[other]
            sums[other] = 0
    return pairs[:rows]


@kernel
def look_up(table: Labels, keys: Labels, first: int) -> Labels:
    """`table[key - first]` for each key; a negative key gives UNLABELLED."""
    if not len(table):
        return np.full(len(keys), UNLABELLED, np.int32)
    found = np.empty(len(keys), np.int32)
    for i in range(len(keys)):  # no branch: a negative key's sign bits make the value -1
        found[i] = table[np.uint64(max(keys[i] - first, 0))] | (keys[i] >> 31)
    return found


def label_pairs(a: Labels, b: Labels) -> Array:
    """`count_pairs` for any two labellings of the same points."""
    return count_pairs(a, b, 0, int(max(a.max(initial=0), b.max(initial=0))) + 1)


def border_pairs(labels: Labels, edges: Array) -> Array:
    """Rows of (label, label, edges between them), for E×2 `edges` over the labelled points."""
    return label_pairs(*_border_ends(labels, edges))


@kernel
def _border_ends(labels: Labels, edges: Array) -> tuple[Labels, Labels]:
    first, second = np.empty(len(edges), np.int32), np.empty(len(edges), np.int32)
    used = 0
    for edge in range(len(edges)):
        a, b = labels[np.uint64(edges[edge, 0])], labels[np.uint64(edges[edge, 1])]
        if a != b:
            first[used], second[used] = min(a, b), max(a, b)
            used += 1
    return first[:used], second[:used]


def members(labels: Labels, ids: list[int]) -> list[Array]:
    """For each id, the indices that have it, in ascending order."""
    order = np.argsort(labels, kind="stable")
    ranked = labels[order]
    spans = zip(ranked.searchsorted(ids), ranked.searchsorted(ids, "right"), strict=True)
    return [order[start:end] for start, end in spans]


def pair_keys(pairs: Array) -> Array:
    """One number for each unordered pair of ids."""
    a, b = pairs.T
    return np.asarray(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b))


def pair_off(pairs: Array) -> dict[int, int]:
    """Rows of `label_pairs` matched one to one, the largest overlaps first."""
    partners: dict[int, int] = {}
    taken = set()
    for a, b, _ in pairs[np.argsort(-pairs[:, 2], kind="stable")].tolist():
        if a not in partners and b not in taken:
            partners[a] = b
            taken.add(b)
    return partners


def drop_small(labels: Labels, min_size: int, first: int, count: int) -> Labels:
    """`labels`, with every id that has fewer than `min_size` points made unlabelled."""
    if min_size <= 1:
        return labels
    kept = np.arange(first, first + count, dtype=np.int32)
    kept[count_labels(labels, first, count) < min_size] = UNLABELLED
    return look_up(kept, labels, first)


@kernel
def find_root(parents: Labels, item: int, first: int = 0) -> int:
    """The root of `item` in a union-find forest over the ids from `first` on. Halves the path."""
    while parents[item - first] != item:
        parents[item - first] = parents[parents[item - first] - first]
        item = parents[item - first]
    return item


@kernel
def flatten_forest(parents: Labels, first: int = 0) -> None:
    """Point every id at its root. No parent may be larger than its child, so one sweep does it."""
    for slot in range(len(parents)):
        parents[slot] = parents[parents[slot] - first]
