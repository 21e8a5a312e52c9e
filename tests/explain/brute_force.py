"""The method again, one point at a time, with every point remembering where its label came from."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Point:
    origin: int = -1
    dropped: bool = False
    """Whether a label that it or a point pooled into it held was dropped as small."""


class Replay:
    """`joins` and `rows` hold (site, direction, source, target, σ, ratio, Counter of origins)."""

    def __init__(self, result):
        self.result, self.params = result, result.params
        self.groups = list(range(len(result.masks) + len(set(result.segments))))
        self.rows, self.joins, self.groups_after = [], [], []
        row = [self._leaf(node) for node in result.tree.levels[0]]
        for level in range(1, len(result.tree.levels)):
            pairs = [row[i : i + 2] for i in range(0, len(row), 2)]
            row = [self._merge((level, i), *p) if p[1:] else p[0] for i, p in enumerate(pairs)]
        self.positions, _, self.root = row[0]
        self.root_groups = list(self.groups)
        self.root_labels = [self.label(point) for point in self.root]
        self._onto_scene()

    def label(self, point):
        return self.groups[point.origin] if point.origin >= 0 else -1

    def _leaf(self, node):
        return node.points, node.geometry.leaf.weights, [Point(int(label)) for label in node.labels]

    def _merge(self, site, left, right):
        radius = self.params.match_radius * self.params.voxel_size
        a, b = (self._dropped(side[2], self.params.merge_rule.drop_under) for side in (left, right))
        b = self._pass(site, 1, b, a, _nearest(right[0], left[0], radius))
        a = self._pass(site, 2, a, b, _nearest(left[0], right[0], radius))
        cells = {}
        for entry in zip([*left[0], *right[0]], [*left[1], *right[1]], a + b, strict=True):
            cells.setdefault(tuple(np.floor(entry[0] / self.params.voxel_size)), []).append(entry)
        positions, weights, points = [], [], []
        for _, held in sorted(cells.items()):
            weights.append(sum(weight for _, weight, _ in held))
            positions.append(sum(place * weight for place, weight, _ in held) / weights[-1])
            best = min(held, key=lambda e: (e[2].origin < 0, -e[1], self.label(e[2])))[2]
            points.append(replace(best, dropped=any(e[2].dropped for e in held)))
        return np.array(positions), weights, points

    def _dropped(self, points, size):
        sizes = Counter(map(self.label, points))
        return [
            Point(-1, True) if p.origin >= 0 and sizes[self.label(p)] < size else p for p in points
        ]

    def _pass(self, site, direction, source, target, matches):
        across = [target[match] if match >= 0 else Point() for match in matches]
        sizes = Counter(map(self.label, source)), Counter(map(self.label, target))
        overlaps = {}
        for own, other in zip(source, across, strict=True):
            if own.origin >= 0 and other.origin >= 0:
                pair = self.label(own), self.label(other)
                overlaps.setdefault(pair, Counter())[own.origin, other.origin] += 1
        rule, delta, chosen = self.params.merge_rule, self.params.delta, set()
        for (n, m), shares in sorted(
            overlaps.items(), key=lambda item: (-item[1].total(), item[0])
        ):
            ratio = shares.total() / min(sizes[0][n], sizes[1][m])
            row = site, direction, n, m, shares.total(), ratio, shares
            self.rows.append(row)
            may_join = rule.every_partner or n not in chosen
            chosen.add(n)
            low, high = sorted((self.groups[n], self.groups[m]))
            if may_join and low != high and (ratio >= delta if rule.inclusive else ratio > delta):
                self.groups = [low if group == high else group for group in self.groups]
                self.joins.append(row)
                self.groups_after.append(self.groups)
        return [
            p if p.origin >= 0 else replace(p, origin=q.origin)
            for p, q in zip(source, across, strict=True)
        ]

    def _onto_scene(self):
        """Sets `vertices`, `labels`, and for unlabelled ones `causes`."""
        params, sizes = self.params, Counter(self.root_labels)
        self.vertices, self.causes = [], []
        for near in _nearest(self.result.points, self.positions, params.transfer_radius_m):
            point = self.root[near] if near >= 0 else Point()
            cause = "too-far" if near < 0 else "dropped" if point.dropped else "no-mask"
            if point.origin >= 0 and sizes[self.label(point)] < params.min_size_voxels:
                point, cause = Point(), "too-small"
            self.vertices.append(point)
            self.causes.append(cause)
        self.labels = [self.label(point) for point in self.vertices]
        if not params.ensemble:
            return
        site, same = (len(self.result.tree.levels), 0), range(len(self.vertices))
        segments = [Point(int(s) + len(self.result.masks)) for s in self.result.segments]
        instances = self._dropped(self.vertices, params.merge_rule.ensemble_drop_under)
        self._pass(site, 1, segments, instances, same)
        if params.merge_rule.ensemble_passes == 2:
            self._pass(site, 2, instances, segments, same)
        for vertex in same:
            if params.ensemble_mode == "merge" or self.labels[vertex] < 0:
                self.vertices[vertex], self.labels[vertex] = (
                    segments[vertex],
                    self.label(segments[vertex]),
                )


def _nearest(points, others, radius):
    distances = np.linalg.norm(points[:, None] - others, axis=2)
    return np.where(distances.min(axis=1) < radius, distances.argmin(axis=1), -1)
