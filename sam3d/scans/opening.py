"""Opening a scan: list its files, choose frames, and keep those that are usable."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sam3d.common.memo import lazy
from sam3d.common.parallel import parallel_map
from sam3d.errors import Sam3dError
from sam3d.progress import Progress, silent
from sam3d.scans import sidecars
from sam3d.scans.corrections import correct_depth, correct_entries
from sam3d.scans.errors import Unusable
from sam3d.scans.frame_choice import FrameChooser, uses_room_frames
from sam3d.scans.frames import FrameMaker
from sam3d.scans.images.label_images import list_label_images, read_label_image
from sam3d.scans.layouts import list_scan
from sam3d.scans.limits import MAX_LISTED_FRAMES, MAX_USED_FRAMES, THIN_ABOVE_FRAMES, require_within
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.model import RENDERED, Frame, Scan, Skipped
from sam3d.scans.names import safe_names
from sam3d.scans.options import ScanOptions
from sam3d.scans.rendered.store import ViewListing

_PARTS = ("color_folder", "depth_folder", "poses", "intrinsics_file")


def open_scan(
    path: Path | str,
    options: ScanOptions | None = None,
    *,
    progress: Progress = silent,
    **option_values: Any,
) -> Scan:
    """Open a scan in any known layout. `option_values` replace those of `options`."""
    path = _existing(Path(path), "The scan")
    options = _located((options or ScanOptions()).changed(**option_values), path)
    listing = _listing(path, options, progress)
    reading = _reading(listing, options)
    total, notes = len(listing.entries), list(listing.notes)

    entries = correct_entries(listing.entries, reading)[options.frame_slice]
    if total and not entries:
        raise Sam3dError(f"--frames {options.frames} chooses none of the {total} frames of {path}.")
    has_budget = options.frame_budget or uses_room_frames(options, listing.layout == RENDERED)
    masks: dict[str, Path] = {}
    if options.masks and entries and has_budget:
        # The frames without masks stay for the scene, which is then the one that SAM's run had.
        masks = _mask_files([entry.name for entry in entries], options)
        kept = {entry.name for entry in (entries if options.frames else _thinned(entries, []))}
        entries = [entry for entry in entries if entry.name in masks or entry.name in kept]
    elif options.masks and entries:
        masks = _mask_files([entry.name for entry in entries], options)
        notes += _mask_notes(len(masks), len(entries))
        entries = [entry for entry in entries if entry.name in masks]
    chosen = entries if options.frames or options.masks else _thinned(entries, notes)
    require_within(len(chosen), MAX_USED_FRAMES, "frames", path, "Choose fewer with --frames.")

    maker = FrameMaker(path, listing, reading)
    frames, skipped = _sorted_out(maker.make(chosen, masks, progress), path)
    frames, depth_notes = correct_depth(frames, reading)
    if isinstance(listing, ViewListing):
        frames = tuple(replace(f, largest_mask_share=listing.largest_mask_share) for f in frames)
    mesh = options.mesh or listing.mesh or sidecars.find_mesh(path)
    scan = Scan(
        path,
        listing.layout,
        options,
        frames,
        total,
        skipped,
        (*notes, *maker.notes, *depth_notes),
        mesh,
        options.segments or (sidecars.find_segments(mesh) if mesh else None),
        options.truth or (sidecars.find_truth(mesh) if mesh else None),
        maker.pose_convention,
        thinned=len(chosen) < len(entries),
        unscaled_intrinsics=maker.unscaled_intrinsics,
        up=listing.up if isinstance(listing, ViewListing) else None,
    )
    return _within_budget(scan, masks, progress) if has_budget else scan


def with_masks(scan: Scan, folder: Path | str) -> Scan:
    """The scan with the frames that have masks in `folder`, as if it were opened with them."""
    folder = _existing(Path(folder), "The masks folder")
    if folder == scan.options.masks:
        return scan
    options = scan.options.changed(masks=folder)
    if scan.thinned or scan.options.masks or scan.before_budget:
        return open_scan(scan.path, options)
    names = [frame.name for frame in scan.frames] + [item.frame for item in scan.skipped]
    masks = _mask_files(names, options)

    def examine(frame: Frame) -> Frame | Skipped:
        try:
            read_label_image(masks[frame.name])
        except Unusable as fault:
            return Skipped(frame.name, str(fault))
        return frame

    examined = parallel_map(examine, [frame for frame in scan.frames if frame.name in masks])
    earlier = [item for item in scan.skipped if item.frame in masks]
    frames, skipped = _sorted_out([*earlier, *examined], scan.path)
    notes = (*_mask_notes(len(masks), len(names)), *scan.notes)
    return replace(scan, options=options, frames=frames, skipped=skipped, notes=notes)


class Reopener:
    """Opens a few frames of a scan again with other options, to try those options quickly."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    def frames(self, names: Collection[str], options: ScanOptions) -> tuple[Frame, ...]:
        """Those of the named frames that are usable with `options`, in order."""
        options = _reading(self._listed, options)
        entries = [e for e in correct_entries(self._listed.entries, options) if e.name in names]
        made = FrameMaker(self._scan.path, self._listed, options).make(entries, {}, silent)
        return correct_depth(_sorted_out(made, self._scan.path)[0], options)[0]

    @lazy
    def _listed(self) -> Listing:
        return _listing(self._scan.path, self._scan.options)


def _within_budget(scan: Scan, masks: Collection[str], progress: Progress) -> Scan:
    """With only the frames that the budget chooses, of those named in `masks` if any are."""
    options, chooser = scan.options, FrameChooser(scan.frames, progress)
    count = options.frame_budget or chooser.budget(options.room_frames or 0)
    frames = [frame for frame in scan.frames if not masks or frame.name in masks]
    if not frames:
        raise Sam3dError(f"{options.masks} has masks for none of the usable frames of {scan.path}.")
    notes = []
    if count < len(frames):
        chosen = set(chooser.first(count, frames))
        notes.append(
            f"{count} of {len(frames)} frames were chosen, for their sharpness and to cover about "
            f"{chooser.area_m2:,.0f} m² of surface. --frame-budget sets another number."
        )
        frames = [frame for frame in frames if frame in chosen]
    elif masks:
        notes += _mask_notes(len(frames), len(scan.frames))
    return replace(
        scan, frames=tuple(frames), before_budget=scan.frames, notes=(*scan.notes, *notes)
    )


def _reading(listing: Listing, options: ScanOptions) -> ScanOptions:
    """The options with which the frames' files are read. Rendered views need no correction."""
    return ScanOptions() if isinstance(listing, ViewListing) else options


def _listing(path: Path, options: ScanOptions, progress: Progress = silent) -> Listing:
    listing = list_scan(path, options, progress)
    require_within(len(listing.entries), MAX_LISTED_FRAMES, "frames", path, "Split the scan.")
    names = safe_names(entry.name for entry in listing.entries)
    named = [replace(e, name=name) for e, name in zip(listing.entries, names, strict=True)]
    return replace(listing, entries=named)


def _existing(path: Path, what: str) -> Path:
    """Absolute, but with links kept: their names tell a file's format and a scan's mesh."""
    try:
        target = path.expanduser().resolve(strict=True)
        return target if ".." in path.parts else path.expanduser().absolute()
    except (OSError, RuntimeError, ValueError) as error:
        raise Sam3dError(f"{what} {path} does not exist. Check the path.") from error


def _located(options: ScanOptions, scan: Path) -> ScanOptions:
    """With every path checked and absolute. A scan's parts may be named from within it."""
    found = {}
    for name, path in options:
        if isinstance(path, Path):
            inside = name in _PARTS and (scan / path).exists()
            what = f"--{name.replace('_', '-')}"
            found[name] = _existing(scan / path if inside else path, what)
    return options.changed(**found)


def _mask_files(names: list[str], options: ScanOptions) -> dict[str, Path]:
    folder = options.masks
    assert folder
    files = list_label_images(folder, options.mask_offset or 0)
    if found := files.match(names):
        return found
    raise Sam3dError(
        f"{folder} has masks for none of the chosen frames. Its files are named like "
        f"{next(iter(files.by_stem.values())).name}; name each after its frame, "
        f"like {names[0]}.png."
    )


def _mask_notes(masked: int, chosen: int) -> list[str]:
    return [f"Only {masked} of {chosen} frames have masks; those are used."] * (masked < chosen)


def _thinned(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """Frames that lack an image take no share, and stay so that they are reported."""
    complete = [entry.name for entry in entries if entry.color and entry.depth]
    step = -(-len(complete) // THIN_ABOVE_FRAMES)
    if step <= 1:
        return entries
    dropped = set(complete) - set(complete[::step])
    notes.append(
        f"The scan was thinned evenly to {len(complete[::step])} of its {len(complete)} frames, "
        f"one in {step}. Choose others with --frames; --frames :: uses all."
    )
    return [entry for entry in entries if entry.name not in dropped]


def _sorted_out(
    items: Sequence[Frame | Skipped], path: Path
) -> tuple[tuple[Frame, ...], tuple[Skipped, ...]]:
    frames = tuple(item for item in items if isinstance(item, Frame))
    skipped = tuple(item for item in items if isinstance(item, Skipped))
    if frames:
        return frames, skipped
    if not skipped:
        raise Sam3dError(f"{path} has no usable frame: it lists none. Check that it is complete.")
    typical = skipped[len(skipped) // 2]
    raise Sam3dError(
        f"{path} has no usable frame among the {len(skipped)} chosen. "
        f"Frame {typical.frame}, for one: {typical.reason}"
    )
