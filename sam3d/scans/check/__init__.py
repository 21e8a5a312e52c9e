"""The scan check: whether depth, poses, colour, masks and mesh make one scene, and what would.

Each part is tested against those before it. A test that fails proposes options, and they are
advised only if the scan, opened again with them, passes every test.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.frame_pairs import (
    Pair,
    choose_pairs,
    frames_of,
    is_shuffled,
    next_door_pairs,
)
from sam3d.scans.calibration.reprojection import DepthFit, DepthSample
from sam3d.scans.check.color import ColorSample, color_pairs, find_color_fault
from sam3d.scans.check.depth import SOUND, find_depth_fault
from sam3d.scans.check.fault import Fault, spell_options
from sam3d.scans.check.masks import MaskSample, find_mask_fault
from sam3d.scans.check.mesh import find_mesh_fault
from sam3d.scans.check.misfit import Misfit, draw_misfit
from sam3d.scans.check.photos import Photos
from sam3d.scans.errors import Unusable
from sam3d.scans.model import Frame, Scan, Surface
from sam3d.scans.opening import Reopener

__all__ = ["Misfit", "MisreadScan", "ScanCheck", "check_scan", "require_sound"]

_MOST_FIXES = 4
_LEAST_OVERLAP = 0.1


@dataclass(frozen=True)
class ScanCheck:
    """What `check_scan` found. A sound scan has no findings."""

    agreement: float | None
    """Of the depth that two neighbouring frames both see, the share on which they agree.

    None if there is one frame, or no neighbours overlap.
    """
    findings: tuple[str, ...] = ()
    better: dict[str, Any] = field(default_factory=dict)
    """`ScanOptions` values with which the scan was opened again, and passed."""
    is_misread: bool = False
    """Whether the findings are clear enough to refuse the scan."""
    misfit: Misfit | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    """What is worth knowing about a scan in which no fault was found."""
    typical_depth_m: float | None = None


class MisreadScan(Sam3dError):
    """The refusal of a scan that failed its check."""

    def __init__(self, message: str, check: ScanCheck | None = None) -> None:
        super().__init__(message)
        self.check = check


@np.errstate(over="ignore", invalid="ignore")  # Damaged depth may hold any number.
def check_scan(scan: Scan, surface: Surface | None = None) -> ScanCheck:
    """Compare a sample of frames with each other, their masks, and `surface` if it is given."""
    if not scan.options.masks:  # A budget's frames lie too far apart to be compared well.
        scan = replace(scan, frames=scan.scene_frames)
    if scan.is_rendered and not scan.options.mesh:
        surface = None  # The frames were drawn from it.
    if scan.is_rendered and not (surface or scan.options.masks):
        sample = DepthSample(next_door_pairs(scan.frames)[::4])
        return ScanCheck(None, typical_depth_m=sample.typical_depth_m)
    checker = _Checker(scan, surface)
    faults, fix, fixed = checker.diagnose()
    findings = [*dict.fromkeys(fault.cause for fault in faults)]
    if fix:
        findings[-1] += f" With {spell_options(fix)} the scan passes the check."

    neighbours = DepthSample(next_door_pairs(scan.frames))
    differences = neighbours.project(neighbours.as_read)[0]
    fit, overlap = DepthFit.of(differences), np.median(np.isfinite(differences).mean(axis=1))
    notes = checker.untested if len(scan.frames) > 1 and not faults else []
    if not (faults or scan.is_rendered) and len(scan.frames) > 1 and overlap < _LEAST_OVERLAP:
        little = "hardly overlap, so the merge, which pairs neighbours first, has little to join."
        if is_shuffled(scan.frames):
            findings.append(f"Neighbouring frames {little} Name them in the order of capture.")
        else:
            notes.append(f"Neighbouring frames {little} More frames would help.")
    return ScanCheck(
        fit.agreement if fit.overlap and len(scan.frames) > 1 else None,
        tuple(findings),
        fix,
        any(fault.is_clear for fault in faults),
        checker.misfit(faults[0], fixed) if faults else None,
        tuple(notes),
        neighbours.typical_depth_m,
    )


def require_sound(scan: Scan, surface: Surface | None = None) -> ScanCheck:
    """`check_scan`, raising `MisreadScan` unless the scan passes or its options skip the check."""
    check = check_scan(scan, surface)
    if check.is_misread and not scan.options.skip_check:
        raise MisreadScan(
            f"{scan.path} is misread. {' '.join(check.findings)} To use it as it is, give "
            "--skip-check.",
            check,
        )
    return check


class _Checker:
    """Runs the tests on a scan, and on a few of its frames with other options."""

    def __init__(self, scan: Scan, surface: Surface | None) -> None:
        self._scan, self._surface = scan, surface
        self._reopener = Reopener(scan)
        self._pairs = choose_pairs(scan.frames)
        self.untested: list[str] = []
        """Sentences on the tests that had no evidence."""
        self._photos: dict[str | None, Photos] = {}

    def diagnose(self) -> tuple[list[Fault], dict[str, Any], Scan | None]:
        """The faults in the order found, and the options and the scan in which all are fixed."""
        faults: list[Fault] = []
        fix: dict[str, Any] = {}
        scan, pairs = self._scan, self._pairs
        for attempt in itertools.count():
            fault = self._first_fault(scan, pairs)
            if not fault:
                break
            if faults and not fault.is_clear and fault.part != faults[-1].part:
                break  # The scan will run, with this as a warning.
            if all(fault.part != known.part or fault.fix.keys() - fix.keys() for known in faults):
                faults.append(fault)
            fix |= fault.fix
            pairs = self._reopened(self._pairs, self._scan, **fix) if fault.fix else []
            if not pairs or attempt == _MOST_FIXES:
                return faults, {}, None
            options = self._scan.options.changed(**fix)
            frames = tuple(frames_of(pairs))
            convention = options.pose_convention or scan.pose_convention
            scan = replace(scan, options=options, frames=frames, pose_convention=convention)
            scan = replace(scan, unscaled_intrinsics=None)
        if fix and (sample := DepthSample(pairs)).fit(sample.as_read).consistency < SOUND:
            return faults, {}, None  # No fault was found only for lack of overlap.
        return faults, fix, scan if fix else None

    def misfit(self, fault: Fault, fixed: Scan | None) -> Misfit | None:
        after = None
        if fixed:
            by_name = {frame.name: frame for frame in fixed.frames}
            if all(frame.name in by_name for frame in fault.frames):
                after = [by_name[frame.name] for frame in fault.frames], fixed.options
        try:
            return draw_misfit(fault.part, fault.frames, self._scan.options, self._surface, after)
        except Unusable:
            return None

    def _first_fault(self, scan: Scan, pairs: Sequence[Pair]) -> Fault | None:
        """The first clear fault, or else the first doubt."""
        sample = DepthSample(pairs)
        photos = self._photos.setdefault(scan.options.color_turn, Photos(scan.frames[0]))
        overlapping = color_pairs(sample)

        def depth() -> Fault | None:
            return find_depth_fault(scan, sample, lambda **v: self._reopened(pairs, scan, **v))

        def color() -> Fault | None:
            colors = ColorSample(overlapping, photos)
            if not sample.has_evidence:
                self.untested = ["Too few frames overlap for the scan check to be sure of them."]
            elif colors.correlation() is None:
                self.untested = ["The photos show too little texture to be checked against depth."]
            return find_color_fault(
                scan, colors, lambda **v: self._reopened(overlapping, scan, **v)
            )

        def masks() -> Fault | None:
            if not scan.options.masks:
                return None
            names = [frame.name for frame in self._scan.frames]
            return find_mask_fault(MaskSample(frames_of(overlapping), photos, scan.options), names)

        def mesh() -> Fault | None:
            return find_mesh_fault(self._surface, sample) if self._surface else None

        doubt = None
        for test in (masks, mesh) if scan.is_rendered else (depth, color, masks, mesh):
            fault = test()
            if fault and fault.is_clear:
                return fault
            doubt = doubt or fault
        return doubt

    def _reopened(self, pairs: Sequence[Pair], scan: Scan, **values: Any) -> list[Pair]:
        """Those of the pairs whose frames are usable with `values` laid over the scan's options."""
        names = {frame.name for frame in frames_of(pairs)}
        try:
            frames: Sequence[Frame] = self._reopener.frames(names, scan.options.changed(**values))
        except Sam3dError:
            return []
        named = {frame.name: frame for frame in frames}
        return [
            (named[a.name], named[b.name]) for a, b in pairs if {a.name, b.name} <= named.keys()
        ]
