"""Protecting the files that a command or the window reads from being replaced by an output."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.export.files import OutputFolder
from sam3d.scans.layouts import list_scan
from sam3d.scans.model import Scan
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.text import read_json

_POSE_SUFFIXES = (".json", ".csv")
"""A file with one of these suffixes inside a scan's folder may hold its poses."""


def protect_file(path: Path, scan: Scan, others: Iterable[Path] = ()) -> None:
    """Refuse to write `path` if it is one of the scan's files, or one of `others`.

    The scan's files include the frames that were not chosen. Links are followed.
    """
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        return
    named = [*_named_inputs(scan), *others]
    folders = [folder for folder in named if folder.is_dir() and folder != scan.path]
    if (
        _is_among(path, named)
        or _is_among(path, (file for folder in folders for file in folder.iterdir()))
        or (path.suffix.lower() in _POSE_SUFFIXES and _is_within(path, scan.path))
        or _is_among(path, _listed_files(scan.path, scan.options))
    ):
        raise Sam3dError(f"{path} is an input, which is never replaced. Choose another name.")


def protect_folder(out: OutputFolder, scan: Scan) -> None:
    """Refuse a command's `--out` if it is one of the scan's folders or would replace an input."""
    parts = list(scan.path.iterdir()) if scan.path.is_dir() else []
    in_scan = any(_is_within(out.path, part) for part in parts)
    if _is_among(out.path, _named_inputs(scan)) or (in_scan and out.is_used_by_others):
        raise Sam3dError(f"{out.path} holds this run's inputs. Give --out a folder of its own.")
    protect_from_rewriting(out, scan)


def protect_from_rewriting(out: OutputFolder, scan: Scan, others: Iterable[Path] = ()) -> None:
    """Refuse a folder whose earlier output is now an input. No other file there is replaced."""
    replaced = [file.resolve() for file in out.files()]
    for path in (path.resolve() for path in (*_named_inputs(scan), *others)):
        if path == scan.path.resolve() == out.path.resolve():
            continue  # an export may lie beside the scan's own files
        if _is_within(path, out.path) and any(file.is_relative_to(path) for file in replaced):
            raise Sam3dError(
                f"{path} is an input, and writing to {out.path} would replace it. "
                "Choose another folder."
            )


def protect_annotations(path: Path, mesh: Path) -> None:
    """Refuse to write a mesh's segments over anything but segments that no ground truth uses."""
    if not path.is_file():
        return
    if "segIndices" not in _json_or_nothing(path):
        raise Sam3dError(f"{path} exists and holds no segments. Choose another name.")
    for folder in dict.fromkeys([path.parent, path.resolve().parent, mesh.parent]):
        for truth in Folder(folder).files("*.aggregation.json"):
            if _is_among(path, _segments_drawn_on(truth)):
                raise Sam3dError(
                    f"{path} is an input: the ground truth in {truth.name} is drawn on it. "
                    "Choose another name."
                )


def _segments_drawn_on(truth: Path) -> list[Path]:
    """The file that an aggregation names, or if that is not beside it, any that is."""
    beside = Folder(truth.parent).files("*.segs.json")
    named = str(_json_or_nothing(truth).get("segmentsFile", ""))
    return [file for file in beside if named.endswith(file.name)] or beside


def _json_or_nothing(path: Path) -> dict[str, object]:
    with suppress(Sam3dError):
        return read_json(path)
    return {}


def _named_inputs(scan: Scan) -> list[Path]:
    """The scan itself, the files that came with it, and whatever its options name."""
    paths = [scan.path, scan.mesh, scan.segments, scan.truth]
    paths += [value for _, value in scan.options if isinstance(value, Path)]
    paths += [Path(scan.options.model).expanduser()] if scan.options.model else []
    if scan.truth and scan.truth.name.lower().endswith(".aggregation.json"):
        paths += _segments_drawn_on(scan.truth)
    return [path for path in paths if path]


def _listed_files(scan: Path, options: ScanOptions) -> set[Path]:
    """Every file that the scan's layout lists; none if the scan has gone since it was opened."""
    with suppress(Sam3dError, OSError):
        return set(_paths_in(list_scan(scan, options)))
    return set()


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _paths_in(getattr(value, field.name))
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item)


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    """By identity on disk, so that links and a file system that ignores case change nothing."""
    for other in others:
        with suppress(OSError):
            if path.samefile(other):
                return True
    return False


def _is_within(path: Path, folder: Path) -> bool:
    path = path.resolve()
    return _is_among(folder, (path, *path.parents))
