"""From a listing's chosen entries to frames that are known to be usable."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sam3d.common.arrays import Array
from sam3d.common.parallel import parallel_map
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.scans.calibration.camera_files import read_camera
from sam3d.scans.calibration.cameras import Calibration, StoredCalibration, typed_camera
from sam3d.scans.calibration.poses import to_camera_to_world
from sam3d.scans.calibration.trajectory import checked_pose
from sam3d.scans.errors import UnknownLayout, Unusable
from sam3d.scans.images.depth import DepthReader
from sam3d.scans.images.files import ColorReader, Size, joint_identity
from sam3d.scans.images.label_images import read_label_image
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.model import Frame, Intrinsics, Skipped
from sam3d.scans.options import ScanOptions

_SAME_SHAPE = 0.02


@dataclass(frozen=True, eq=False)
class _CheckedEntry:
    """An entry whose images and pose have been found readable."""

    entry: Entry
    camera_to_world: Array
    camera: Calibration | None
    """The frame's own, if it has one and the user gave none."""
    read_color: ColorReader
    color_size: Size
    read_depth: DepthReader
    depth_size: Size
    fingerprint: str


class FrameMaker:
    """Turns a listing's entries into frames, or into reasons for skipping them.

    The user's options override what the layout says. `notes` records what had to be assumed.
    """

    def __init__(self, path: Path, listing: Listing, options: ScanOptions) -> None:
        self._options = options
        self.pose_convention = options.pose_convention or listing.pose_convention
        self._integer_units = options.depth_scale or listing.depth_scale
        typed = typed_camera(options.intrinsics) if options.intrinsics else None
        given = typed or options.intrinsics_file
        camera = _loaded(given or listing.camera)
        if camera is None and not any(entry.camera for entry in listing.entries):
            raise UnknownLayout(
                f"{path} has no intrinsics. Add K.txt with the 3×3 camera matrix, or give "
                "--intrinsics FX,FY,CX,CY."
            )
        self._camera = camera
        self._own_cameras = not given
        self._color_camera: Calibration | None
        if options.color_intrinsics:
            self._color_camera = typed_camera(options.color_intrinsics)
        else:
            self._color_camera = _distinct_color_camera(listing, bool(given))
        self.unscaled_intrinsics: Intrinsics | None = None
        self.notes = [listing.camera_note] if listing.camera_note and not given else []

    def make(
        self, entries: Sequence[Entry], masks: Mapping[str, Path], progress: Progress
    ) -> list[Frame | Skipped]:
        done = itertools.count(1)

        def examine(entry: Entry) -> _CheckedEntry | Skipped:
            progress("Reading frames", next(done), len(entries))
            try:
                return self._examine(entry, masks.get(entry.name))
            except Unusable as fault:
                return Skipped(entry.name, str(fault))

        examined = parallel_map(examine, entries)
        checked = [item for item in examined if isinstance(item, _CheckedEntry)]
        if checked:
            self._fit_cameras(checked)
        cameras = (self._camera, self._color_camera, *(item.camera for item in checked))
        if any(camera and camera.lens for camera in cameras):
            self.notes.append("The lens distortion that the camera files state is corrected.")
        if any(item.entry.confidence for item in checked):
            self.notes.append("Depth of the lowest confidence, 0, is left out.")
        return [self._frame(item) if isinstance(item, _CheckedEntry) else item for item in examined]

    def _examine(self, entry: Entry, masks: Path | None) -> _CheckedEntry:
        if entry.color is None or entry.depth is None:
            raise Unusable(f"Its {'depth' if entry.color else 'colour'} image is missing.")
        pose = to_camera_to_world(checked_pose(entry.pose), self.pose_convention)
        pose[:3, 3] /= self._options.pose_scale or 1
        camera = self._own_camera(entry)
        read_color = ColorReader(entry.color, entry.color.identity())
        color_size = entry.color.size()
        identity = joint_identity(entry.depth, entry.confidence)
        float_units = self._options.depth_scale or 1
        reader = DepthReader(
            entry.depth, entry.confidence, identity, self._integer_units, float_units
        )
        depth = reader()
        if masks:
            read_label_image(masks)
        height, width = depth.values.shape
        source = f"{identity}|{float(depth.units_per_metre)}|{read_color.identity}"
        cameras = camera or self._camera, self._color_camera
        source += "".join(f"|{each.lens}" for each in cameras if each and each.lens)
        fingerprint = hashlib.sha256(source.encode(errors="backslashreplace")).hexdigest()[:32]
        depth_size = width, height
        return _CheckedEntry(
            entry, pose, camera, read_color, color_size, reader, depth_size, fingerprint
        )

    def _own_camera(self, entry: Entry) -> Calibration | None:
        try:
            camera = _loaded(entry.camera) if self._own_cameras else None
        except Sam3dError as error:
            raise Unusable(str(error)) from error
        if camera is None and self._camera is None:
            raise Unusable("Its intrinsics are missing.")
        return camera

    def _fit_cameras(self, checked: list[_CheckedEntry]) -> None:
        depth = self._depth_size = _commonest(item.depth_size for item in checked)
        color = self._color_size = _commonest(item.color_size for item in checked)
        written = self._camera or next(item.camera for item in checked if item.camera)
        if self._color_camera in (None, written):
            self._camera, self._color_camera = written.with_image_size([depth, color]), None
        else:
            self._camera = written.with_image_size([depth], [color])
            self._color_camera = self._color_camera.with_image_size([color], [depth])
        if written.size is None and self._camera.size != depth:
            self.unscaled_intrinsics = written.at(depth)
        for kind, camera, size in (
            ("depth", self._camera, depth),
            ("colour", self._color_camera or self._camera, color),
        ):
            if camera.size and camera.size != size:
                self.notes.append(
                    f"The intrinsics are for {_as_text(camera.size)} images and the {kind} images "
                    f"are {_as_text(size)}, so they were rescaled on each axis."
                )

    def _frame(self, item: _CheckedEntry) -> Frame | Skipped:
        camera = item.camera or self._camera
        assert camera is not None
        if item.camera:
            camera = camera.with_image_size([item.color_size, item.depth_size])
        else:
            for kind, size, usual in (
                ("depth", item.depth_size, self._depth_size),
                ("colour", item.color_size, self._color_size),
            ):
                if abs(size[0] * usual[1] / (size[1] * usual[0]) - 1) > _SAME_SHAPE:
                    own, others = _as_text(size), _as_text(usual)
                    reason = f"Its {kind} image is {own}, unlike the {others} rest."
                    return Skipped(item.entry.name, reason)
        depth, read_depth = camera.at(item.depth_size), item.read_depth
        if camera.lens:
            read_depth = replace(read_depth, distortion=(camera.lens, depth.pinhole))
        color_camera = self._color_camera or camera
        return Frame(
            item.entry.name,
            item.camera_to_world * (*camera.signs, 1, 1),
            depth,
            color_camera.at(item.color_size),
            read_depth,
            item.read_color,
            item.fingerprint,
            color_camera.lens,
        )


def _distinct_color_camera(listing: Listing, overridden: bool) -> Calibration | None:
    """The user's intrinsics also replace a colour camera that only repeated the depth camera."""
    if not overridden:
        return _loaded(listing.color_camera)
    try:
        color = _loaded(listing.color_camera)
        return None if color == _loaded(listing.camera) or listing.camera_note else color
    except Sam3dError:
        return None


def _loaded(camera: StoredCalibration | None) -> Calibration | None:
    if isinstance(camera, Unusable):
        raise camera
    if callable(camera):
        return camera()
    return read_camera(camera) if isinstance(camera, Path) else camera


def _commonest(sizes: Iterable[Size]) -> Size:
    return Counter(sizes).most_common(1)[0][0]


def _as_text(size: Size) -> str:
    return f"{size[0]}×{size[1]}"
