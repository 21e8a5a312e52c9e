"""Whether the frames' depths agree with each other, and if not, under which reading they would."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.calibration.frame_pairs import Reopen
from sam3d.scans.calibration.poses import from_camera_to_world, shift_quaternion, to_camera_to_world
from sam3d.scans.calibration.reprojection import (
    AGREEING,
    FEW_PAIRS,
    CameraChange,
    DepthFit,
    DepthReading,
    DepthSample,
)
from sam3d.scans.check.fault import Fault, spell_camera
from sam3d.scans.check.least_squares import fit_robustly
from sam3d.scans.check.units import better_units, is_usual_depth
from sam3d.scans.model import Scan
from sam3d.scans.options import PoseConvention

SOUND = 0.85
"""The least consistency that passes with no warning, and that a fix must reach."""
_MISREAD = 0.7
_LEAST_SCORE = 0.02
_CLEARLY_LOWER = 0.85
"""A reading's error over the present one's. Fitting a sound scan's noise gives 0.91 or more."""
_LEAST_CHANGE = 0.015
"""Smaller changes of scale or intrinsics are within a real calibration's error."""
_COST_OF_A_CHANGE = 1.04
_WIDTHS = (0.1, 0.05, 0.03, 0.02, 0.01, 0.01, 0.005, 0.005)
_SEARCH_PIXELS = 40
_CAMERA_STARTS = (
    *((zoom, 0) for zoom in (-0.7, -0.35, 0.35, 0.7)),
    *itertools.product((-0.15, 0.15), repeat=2),
)
"""Log zoom and log aspect, for intrinsics too far off to be fitted from where they are."""
_MIRROR = np.diag([1.0, -1, 1, 1])
_POSE_OFFSETS = (1, -1, 2, -2, 3, -3)

# Places in `_Reading.values`.
_SCALE, _ZOOM, _SHIFT, _ASPECT = (0,), (1,), (2, 3), (4,)
_ALL = _SCALE + _ZOOM + _SHIFT + _ASPECT


@dataclass(frozen=True, eq=False)
class _Reading:
    """A way to read the files. `options` are the named choices that differ from the present."""

    options: dict[str, Any]
    camera_to_world: Array
    values: Array
    """The log of the position factor, then a `CameraChange`'s four numbers."""
    ray_power: int = 0
    negates_fy: bool = False

    @property
    def geometry(self) -> DepthReading:
        factor, camera = math.exp(self.values[0]), CameraChange.of(self.values[1:])
        return DepthReading(self.camera_to_world, factor, camera, self.ray_power)


def find_depth_fault(scan: Scan, sample: DepthSample, reopen: Reopen) -> Fault | None:
    """Tries every convention, fitting the pose scale and the intrinsics under each."""
    present = sample.fit(sample.as_read)
    has_pairs = len(sample.sources) >= 2 * FEW_PAIRS

    def fault(cause: str, fix: dict[str, Any], is_clear: bool = True) -> Fault:
        conflicts = (np.abs(sample.project(sample.as_read)[0]) >= AGREEING).sum(axis=1)
        return Fault("depth", cause, sample.pair(int(conflicts.argmax())), fix, is_clear)

    # Each entry is a fit and its fix.
    found = [_best_reading(scan, sample, present, has_pairs)]
    if has_pairs and present.consistency < (1 + SOUND) / 2:
        for offset in _POSE_OFFSETS:
            fix = {"pose_offset": (scan.options.pose_offset or 0) + offset}
            if pairs := reopen(**fix):
                other = DepthSample(pairs)
                found.append((other.fit(other.as_read), fix))
    found = [(fit, fix) for fit, fix in found if fix and _is_better(fit, present, has_pairs)]
    if found:
        fit, fix = min(found, key=lambda candidate: candidate[0].error)
        return fault(f"{_cause(fix)} {_comparison(present, fit)}", fix)

    typical = f"The typical depth reads as {sample.typical_depth_m:.3g} m"
    if not is_usual_depth(sample.typical_depth_m):
        fix = _units(scan, sample, 1) if present.consistency >= SOUND else {}
        return fault(f"{typical}, so the units of depth are probably not as read.", fix, bool(fix))
    if sample.has_evidence and present.consistency < SOUND:
        cause = (
            f"Overlapping frames agree on only {present.consistency:.0%} of their depth, where "
            "sound scans reach 90%, and no convention, scale or focal length explains it. The "
            "poses may be wrong or belong to other frames, or the depth may not be metric."
        )
        return fault(cause, {}, present.consistency < _MISREAD)
    return None


def _is_better(fit: DepthFit, present: DepthFit, has_pairs: bool) -> bool:
    if not has_pairs and (fit.agreement < 0.9 or present.agreement > 0.7):
        return False  # A pair or two can favour a wrong reading by chance.
    is_sound = fit.consistency >= SOUND and fit.score >= max(_LEAST_SCORE, 0.8 * present.score)
    is_closer = fit.error < _CLEARLY_LOWER * present.error - 0.0002
    return is_sound and (is_closer or present.score < fit.score / 4)


def _best_reading(
    scan: Scan, sample: DepthSample, present: DepthFit, may_fit_camera: bool
) -> tuple[DepthFit, dict[str, Any]]:
    """The simplest reading that fits about as well as any does."""

    def cost(reading: _Reading, fitted: int = 0) -> float:
        fit = sample.fit(reading.geometry)
        changes = len(reading.options) + reading.negates_fy + fitted
        # Error alone would favour a reading under which a few pixels agree and the rest miss.
        seen = max(fit.overlap * fit.agreement, 1e-6) ** 0.25
        return float((fit.error + 0.0002) / seen * _COST_OF_A_CHANGE**changes)

    every = _ALL if may_fit_camera else _SCALE
    starts = _starts(scan, sample, present)
    best = min((_fitted(sample, s, every, _WIDTHS, 2 * _SEARCH_PIXELS) for s in starts), key=cost)
    best = _fitted(sample, best, every, _WIDTHS)
    fit = sample.fit(best.geometry)
    # Where depth does not change as the camera moves, as over flat ground, no motion fits best.
    unmoved = DepthReading(np.broadcast_to(np.eye(4), best.camera_to_world.shape))
    if (
        not _is_better(fit, present, may_fit_camera)
        or sample.fit(unmoved).error <= fit.error + 1e-4
    ):
        return present, {}

    simpler = []
    groups = [_SCALE, _ZOOM, _SHIFT] if may_fit_camera else [_SCALE]
    choices = [c for n in range(len(groups) + 1) for c in itertools.combinations(groups, n)]
    if may_fit_camera:
        choices += [(_ZOOM, _SHIFT, _ASPECT), (_SCALE, _ZOOM, _SHIFT, _ASPECT)]
    for chosen in choices:
        free = list(itertools.chain(*chosen))
        for fixed in _camera_guesses(scan)[: 1 if _ZOOM in chosen else None]:
            values = fixed.copy()
            values[free] = best.values[free]
            reading = _fitted(sample, replace(best, values=values), free, _WIDTHS[3:])
            simpler.append((cost(reading, len(chosen)), reading))
    best = min(simpler, key=lambda candidate: candidate[0])[1]
    return sample.fit(best.geometry), _fix(scan, sample, best)


def _fitted(
    sample: DepthSample,
    start: _Reading,
    free: Sequence[int],
    widths: Sequence[float],
    pixels: int | None = None,
) -> _Reading:
    def residuals(values: Array) -> Array:
        return sample.project(replace(start, values=values).geometry, pixels)[0]

    return replace(start, values=fit_robustly(residuals, start.values, free, widths))


def _starts(scan: Scan, sample: DepthSample, present: DepthFit) -> Iterator[_Reading]:
    """The readings from which a fit may reach the right one."""
    as_read = _Reading({}, sample.as_read.camera_to_world, np.zeros(5))
    scored = [_at_best_scale(sample, reading) for reading in _conventions(scan, as_read)]
    likeliest = [reading for _, reading in sorted(scored, key=lambda item: -item[0])[:2]]
    is_ray = scan.options.depth_kind == "ray"
    for reading in (as_read, *likeliest):
        yield reading
        options = {**reading.options, "depth_kind": "z" if is_ray else "ray"}
        yield replace(reading, options=options, ray_power=-1 if is_ray else 1)
    if present.consistency < SOUND:
        zooms = [np.array([0, zoom, 0, 0, aspect]) for zoom, aspect in _CAMERA_STARTS]
        for values in (*zooms, *_camera_guesses(scan)[1:]):
            yield replace(as_read, values=values)


def _conventions(scan: Scan, as_read: _Reading) -> Iterator[_Reading]:
    mirror = _MIRROR if _is_mirrored(as_read) else np.eye(4)
    stored = from_camera_to_world(as_read.camera_to_world @ mirror, scan.pose_convention)
    order, places = ("xyzw", 1) if scan.options.quaternion_order == "wxyz" else ("wxyz", -1)
    orders = [({}, stored), ({"quaternion_order": order}, shift_quaternion(stored, places))]
    for (options, poses), convention in itertools.product(orders, get_args(PoseConvention)):
        if convention != scan.pose_convention:
            options = {"pose_convention": convention, **options}
        yield _Reading(options, to_camera_to_world(poses, convention) @ mirror, as_read.values)
    yield replace(as_read, camera_to_world=as_read.camera_to_world @ _MIRROR, negates_fy=True)


def _is_mirrored(reading: _Reading) -> bool:
    return bool(np.linalg.det(reading.camera_to_world[0]) < 0)


def _at_best_scale(sample: DepthSample, reading: _Reading) -> tuple[float, _Reading]:
    """Tries moves between frames from a five-hundredth of the typical depth to twice it."""
    positions = reading.camera_to_world[:, :3, 3]
    moves = np.linalg.norm(positions[sample.sources] - positions[sample.targets], axis=1)
    factors = [1.0]
    if (usual := float(np.median(moves))) > 0:
        factors += (np.geomspace(0.002, 2, 36) * sample.typical_depth_m / usual).tolist()
    fits = [sample.fit(DepthReading(reading.camera_to_world, f), _SEARCH_PIXELS) for f in factors]
    score, factor = max(
        (fit.score * fit.consistency, f) for fit, f in zip(fits, factors, strict=True)
    )
    return score, replace(reading, values=np.array([math.log(factor), 0, 0, 0, 0]))


def _camera_guesses(scan: Scan) -> list[Array]:
    """`_Reading.values` for the intrinsics as read.

    If they were rescaled on a guess, also for images cropped at a corner or about the centre.
    """
    guesses = [np.zeros(5)]
    if written := scan.unscaled_intrinsics:
        k = scan.frames[0].depth_intrinsics
        zooms = np.array([written.fx / k.fx, written.fy / k.fy])
        x, y = np.log(zooms)
        at_corner = np.array([(written.cx - k.cx) / k.width, (written.cy - k.cy) / k.height])
        for shift in (at_corner, at_corner - (zooms - 1) / 2):
            guesses.append(np.array([0, (x + y) / 2, *shift, (x - y) / 2]))
    return guesses


def _fix(scan: Scan, sample: DepthSample, reading: _Reading) -> dict[str, Any]:
    geometry, fix = reading.geometry, dict(reading.options)
    is_rescaled = abs(reading.values[0]) > 2 * _LEAST_CHANGE
    fix |= _units(scan, sample, geometry.position_factor if is_rescaled else 1)
    if geometry.camera.size > _LEAST_CHANGE or reading.negates_fy:
        k = geometry.camera.applied(scan.frames[0].depth_intrinsics)
        fix["intrinsics"] = spell_camera(replace(k, fy=-k.fy) if _is_mirrored(reading) else k)
    return fix


def _units(scan: Scan, sample: DepthSample, position_factor: float) -> dict[str, Any]:
    depth_scale = scan.frames[0].read_depth().units_per_metre
    pose_scale = scan.options.pose_scale or 1
    return better_units(position_factor, depth_scale, pose_scale, sample.typical_depth_m)


def _cause(fix: dict[str, Any]) -> str:
    along = "ray" if fix.get("depth_kind") == "ray" else "camera's axis"
    causes = {
        "pose_convention": "the poses follow another convention",
        "quaternion_order": "the quaternions' numbers are in another order",
        "pose_offset": "the poses belong to neighbouring frames",
        "depth_scale": "the depth is in other units",
        "pose_scale": "the poses are not to the depth's scale",
        "depth_kind": f"depth is measured along the {along}",
        "intrinsics": "the intrinsics are not those of these images",
    }
    found = [cause for name, cause in causes.items() if name in fix]
    return " ".join(f"{cause[0].upper()}{cause[1:]}." for cause in found)


def _comparison(present: DepthFit, fixed: DepthFit) -> str:
    if present.overlap < fixed.overlap / 4:
        return "As read, the frames hardly meet."
    if present.consistency >= SOUND:
        errors = f"{present.error:.1%}, where they could differ by {fixed.error:.1%}"
        return f"As read, overlapping frames' depths differ by {errors}."
    return f"As read, overlapping frames agree on {present.consistency:.0%} of their depth."
