"""What a layout finds, before any frame is chosen or any image is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sam3d.scans.calibration.cameras import StoredCalibration
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.images.files import DEPTH_SUFFIXES, ImageFile, StoredImage
from sam3d.scans.names import Folder, natural, numbers_in, words_in
from sam3d.scans.options import PoseConvention
from sam3d.scans.pairing import match_files


@dataclass(frozen=True)
class Entry:
    """Where one frame's images and pose are stored. `camera` is set only if it has its own."""

    name: str
    color: StoredImage | None
    depth: StoredImage | None
    pose: StoredPose = ()
    camera: StoredCalibration | None = None
    confidence: StoredImage | None = None


@dataclass(frozen=True)
class Listing:
    """A scan's frames and cameras, as its files state them.

    With no `color_camera`, colour and depth show the same view, whatever their sizes. With no
    `camera`, every frame needs its own.
    """

    layout: str
    entries: list[Entry]
    camera: StoredCalibration | None
    color_camera: StoredCalibration | None = None
    depth_scale: float = 1000
    pose_convention: PoseConvention = "camera-to-world"
    mesh: Path | None = None
    notes: tuple[str, ...] = ()
    camera_note: str = ""
    """What was assumed about the intrinsics. It is dropped when the user gives them."""


def pair_images(colors: Mapping[str, Path], depths: Mapping[str, Path]) -> list[Entry]:
    """Entries in frame order, without poses, from image files by stem.

    An unpaired image that is named like the rest becomes an incomplete entry. Others are ignored.
    """
    colors, depths = _numbered(colors), _numbered(depths)
    partners = match_files(colors, depths)
    if not partners and len(colors) == len(depths):
        in_order = [depths[stem] for stem in sorted(depths, key=natural)]
        partners = dict(zip(sorted(colors, key=natural), in_order, strict=True))
    used = set(partners.values())
    color_style = {words_in(stem) for stem in partners or colors}
    depth_style = {words_in(stem) for stem, path in depths.items() if path in used}
    entries = [
        Entry(stem, ImageFile(path), ImageFile(partners[stem]) if stem in partners else None)
        for stem, path in colors.items()
        if words_in(stem) in color_style
    ]
    entries += [
        Entry(stem, None, ImageFile(path))
        for stem, path in depths.items()
        if path not in used and words_in(stem) in depth_style
    ]
    if len(color_style) == 1:
        return sorted(entries, key=lambda entry: (numbers_in(entry.name), entry.name))
    return sorted(entries, key=lambda entry: (natural(entry.name), entry.name))


def files_in(folder: Path | None, suffixes: Sequence[str]) -> dict[str, Path]:
    """A folder's files by stem; none if there is no such folder."""
    return Folder(folder).by_stem(suffixes) if folder else {}


def with_confidence(entries: Sequence[Entry], folder: Path | None) -> list[Entry]:
    """The entries, each with its confidence map from `folder` if it has one."""
    files = match_files((entry.name for entry in entries), files_in(folder, DEPTH_SUFFIXES))
    return [
        replace(entry, confidence=ImageFile(files[entry.name])) if entry.name in files else entry
        for entry in entries
    ]


def _numbered(files: Mapping[str, Path]) -> Mapping[str, Path]:
    numbered = {stem: path for stem, path in files.items() if numbers_in(stem)}
    return numbered if 2 * len(numbered) > len(files) else files
