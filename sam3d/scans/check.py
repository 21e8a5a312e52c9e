"""Whether a scan's depth, poses and intrinsics make one scene, and if not, what would."""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from sam3d.arrays import Array, Points
from sam3d.scans.model import Scan, Surface
from sam3d.scans.options import PoseConvention
from sam3d.scans.reprojection import Fit, Reading, Sample

_DEPTH_SCALES = (1, 100, 256, 1000, 4000, 5000, 6553.5, 10000)
_POSE_SCALES = (100, 1000)
_USUAL_DEPTH_M = (0.15, 40.0)
_GOOD_AGREEMENT = 0.5
_POOR_AGREEMENT = 0.4
_FEW_FRAMES = 4
_LEAST_OVERLAP = 0.1
_ON_SURFACE = 0.7  # A mesh that was turned about the vertical still has its floor in place.
_SURFACE_CELL_M = 0.08
_SURFACE_SAMPLES = 200_000


@dataclass(frozen=True)
class ScanCheck:
    """What `check_scan` found. A sound scan has no findings."""

    agreement: float | None
    """Of the depth that two neighbouring frames both see, the share on which they agree.

    None if there is one frame, or no neighbours overlap.
    """
    findings: tuple[str, ...] = ()
    better: dict[str, Any] = field(default_factory=dict)
    """`ScanOptions` values that clearly fit better than the present ones."""


def check_scan(scan: Scan, surface: Surface | None = None) -> ScanCheck:
    """Compare a sample of frames with each other, and with `surface` if it is given."""
    sample = Sample(scan)
    readings = _readings(scan, sample)
    fits = sample.fits(list(readings.values()))
    present = fits[0]
    plausible = _is_usual(sample.typical_depth_m)
    others = list(zip(readings, fits, strict=True))[1:]
    # Each changed option must earn its place, so that a tie goes to the smaller change.
    change, best = max(others, key=lambda other: other[1].score * 0.97 ** len(other[0]))
    clearly = _clearly_better(best, present, len(scan.frames))
    if clearly or (not plausible and _no_worse(best, present, change)):
        finding = _remedy(dict(change), present, best, sample.typical_depth_m)
        return ScanCheck(present.neighbour_agreement, (finding,), dict(change))

    findings = []
    if not plausible:
        findings.append(
            f"The typical depth is {sample.typical_depth_m:.3g} m. If that is not so, give the "
            "depth's units a metre with --depth-scale."
        )
    if present.neighbour_overlap < _LEAST_OVERLAP and len(scan.frames) > 1:
        findings.append(
            "Neighbouring frames hardly overlap, so the merge, which pairs neighbours first, has "
            "little to join. Name the frames in the order of capture, or take a smaller step in "
            "--frames."
        )
    elif present.neighbour_agreement is not None and present.neighbour_agreement < _POOR_AGREEMENT:
        findings.append(
            f"Neighbouring frames agree on only {present.neighbour_agreement:.0%} of their depth, "
            "and none of the usual mistakes explains it. Check that the frames are in order, and "
            "--intrinsics, --depth-scale and --pose-scale."
        )
    if surface is not None and (share := _share_on(surface, sample.near_points())) < _ON_SURFACE:
        findings.append(
            f"The mesh does not lie on the frames: {share:.0%} of their depth is near it. Give "
            "--mesh one in the poses' own coordinates, not an axis-aligned or rescaled copy."
        )
    return ScanCheck(present.neighbour_agreement, tuple(findings))


_Change = tuple[tuple[str, Any], ...]


def _readings(scan: Scan, sample: Sample) -> dict[_Change, Reading]:
    """The present reading of the files, then those with the usual mistakes undone."""
    units, pose_units = sample.units_per_metre, scan.options.pose_scale or 1
    scales: dict[_Change, tuple[float, float]] = {(): (1, 1)}
    for scale in _DEPTH_SCALES:
        if scale != units and _is_usual(sample.typical_depth_m * units / scale):
            scales[(("depth_scale", scale),)] = (units / scale, 1)
    for scale in (1, *_POSE_SCALES):
        if scale != pose_units and _is_usual(sample.typical_depth_m):
            scales[(("pose_scale", scale),)] = (1, pose_units / scale)
    if sample.typical_depth_m > _USUAL_DEPTH_M[1] and units == pose_units == 1:
        scales[("depth_scale", 1000), ("pose_scale", 1000)] = (1e-3, 1e-3)

    readings: dict[_Change, Reading] = {(): Reading(scan.pose_convention)}
    for convention in get_args(PoseConvention):
        turned = () if convention == scan.pose_convention else (("pose_convention", convention),)
        for change, factors in scales.items():
            if change or _is_usual(sample.typical_depth_m) or len(scales) == 1:
                readings[(*turned, *change)] = Reading(convention, *factors)
    if (k := scan.unscaled_intrinsics) is not None:
        spelt = ",".join(f"{value:.9g}" for value in (k.fx, k.fy, k.cx, k.cy, k.width, k.height))
        readings[(("intrinsics", spelt),)] = Reading(scan.pose_convention, intrinsics=k)
    return readings


def _is_usual(depth_m: float) -> bool:
    return _USUAL_DEPTH_M[0] <= depth_m <= _USUAL_DEPTH_M[1]


def _clearly_better(other: Fit, present: Fit, frame_count: int) -> bool:
    if frame_count < _FEW_FRAMES and (other.agreement < 0.9 or present.agreement > 0.7):
        return False  # A pair or two can favour a wrong reading by chance.
    convincing = other.agreement >= _GOOD_AGREEMENT and other.overlap >= _LEAST_OVERLAP
    closer = (
        other.error < 0.6 * present.error - 0.001
        or 1 - other.agreement < 0.6 * (1 - present.agreement) - 0.03
        or present.overlap < other.overlap / 4
    )
    return convincing and closer and other.score > 1.1 * present.score


def _no_worse(other: Fit, present: Fit, change: _Change) -> bool:
    convincing = other.agreement >= _GOOD_AGREEMENT and "depth_scale" in dict(change)
    return convincing and other.score >= 0.99 * present.score


def _remedy(change: dict[str, Any], present: Fit, best: Fit, typical_depth_m: float) -> str:
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in change.items())
    if not _is_usual(typical_depth_m):
        return f"The typical depth reads as {typical_depth_m:.3g} m. The scan fits {flags}."
    return (
        f"The frames do not line up as read: nearby ones agree on {present.agreement:.0%} of "
        f"their depth, against {best.agreement:.0%} with {flags}."
    )


def _share_on(surface: Surface, points: Points) -> float:
    """The share of `points` within about a cell of the surface."""
    spots = surface.points
    if len(surface.faces):
        # A coarse mesh has no vertex in the middle of a wall, so its large faces are sampled.
        rng = np.random.default_rng(0)
        faces = surface.faces[:: -(-len(surface.faces) // _SURFACE_SAMPLES)]
        a, b, c = spots[faces.T]
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        wanted = areas * 4 / _SURFACE_CELL_M**2
        counts = (wanted * min(1, _SURFACE_SAMPLES / max(wanted.sum(), 1))).astype(np.int64)
        owner = np.repeat(np.arange(len(faces)), counts)
        u, v = np.sort(rng.random((2, len(owner), 1)), axis=0)
        spots = np.concatenate([spots, u * a[owner] + (v - u) * b[owner] + (1 - v) * c[owner]])

    def cells(places: Array) -> Array:
        whole = np.floor((places - points[0]) / _SURFACE_CELL_M).astype(np.int64)
        keys: Array = (whole[..., 0] << 42) + (whole[..., 1] << 21) + whole[..., 2]
        return keys

    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * _SURFACE_CELL_M
    return float(np.isin(cells(points[:, None] + corners), cells(spots)).any(axis=1).mean())
