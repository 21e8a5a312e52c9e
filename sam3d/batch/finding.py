"""The scans under a folder, and the options that each of them gets."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sam3d.errors import Sam3dError
from sam3d.project import SUFFIX, Project, read_project
from sam3d.scans import find_parts, is_scan
from sam3d.scans.layouts import is_one_recording, recordings_in, surfaces_in
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.surface import bare_surface

PLACEHOLDER = "{scan}"


def find_scans(root: Path, options: ScanOptions, leave: Collection[Path] = ()) -> dict[str, Path]:
    """By their paths from `root`. A folder of colour or depth alone counts, to be reported.

    Mesh and cloud files count only where no scan has frames: beside those, they are the scans' own.
    """
    if not root.is_dir():
        raise Sam3dError(f"{root} is not a folder. Give the folder that holds the scans.")
    left = {path.resolve() for path in leave} - {root.resolve()}

    def search(
        path: Path, above: set[Path], files_in: Callable[[Folder], list[Path]]
    ) -> Iterator[Path]:
        if path.resolve() in above:
            return
        try:
            folder = Folder(path)
        except Sam3dError:
            yield path
            return
        # One recording makes its folder a scan, as in ScanNet, but the root may hold others too.
        if _has_given_parts(path, options) or (
            is_scan(path) and not (path == root and is_one_recording(folder))
        ):
            yield path
            return
        found = files_in(folder)
        for child in folder.folders("*"):
            found += search(child, {*above, path.resolve()}, files_in)
        yield from found or ([path] if path != root and _looks_partial(path) else [])

    scans: dict[str, Path] = {}
    paths = list(search(root, left, recordings_in))
    if not any(is_scan(path) and not bare_surface(path) for path in paths) and not any(
        _has_given_parts(path, options) for path in paths
    ):
        paths = list(search(root, left, _bare_files))
    for path in sorted(paths, key=Path.is_file):
        name = path.relative_to(root).as_posix() if path != root else root.name
        short = name.removesuffix(path.suffix) if path.is_file() else name
        scans[name if short in scans else short] = path
    if not scans:
        raise Sam3dError(f"{root} holds no scan. `sam3d info` on one of its folders says why.")
    return scans


def options_for(name: str, scan: Path, options: ScanOptions) -> ScanOptions:
    """`{scan}` in a path stands for the scan's name, and paths may be given from within the scan.

    Without that word, the masks are in the subfolder that is named like the scan.
    """
    own = {}
    for option, path in options:
        if not isinstance(path, Path):
            continue
        if option == "masks" and PLACEHOLDER not in str(path):
            own[option] = (path / name).absolute()
        else:
            path = Path(str(path).replace(PLACEHOLDER, name))
            own[option] = scan / path if (scan / path).exists() else path.absolute()
    return options.changed(**own)


def saved_projects(
    folder: Path, scans: Mapping[str, Path], options: Mapping[str, Any], params: Mapping[str, Any]
) -> dict[str, Project]:
    """The projects in `folder` that are named like scans, with what was typed laid over."""
    found = {}
    for name, scan in scans.items():
        if (file := folder / f"{name}{SUFFIX}").is_file():
            own = options_for(name, scan, ScanOptions(**options))
            typed = {option: getattr(own, option) for option in options}
            found[name] = read_project(file).relocated(scan).overridden(typed, params)
    if not found:
        example = f"{next(iter(scans))}{SUFFIX}"
        raise Sam3dError(f"--projects {folder} holds no project of these scans, such as {example}.")
    return found


def _bare_files(folder: Folder) -> list[Path]:
    """A folder's meshes and clouds, unless they are what an earlier run wrote."""
    return [] if folder.file("summary.json") else surfaces_in(folder)


def _has_given_parts(path: Path, options: ScanOptions) -> bool:
    parts = [part for part in (options.color_folder, options.depth_folder) if part]
    return any(not part.is_absolute() and (path / part).is_dir() for part in parts)


def _looks_partial(path: Path) -> bool:
    with suppress(Sam3dError):
        return bool({"color_folder", "depth_folder"} & set(find_parts(path)))
    return False
