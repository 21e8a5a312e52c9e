"""Where generated scans go: a folder of the user's, or the cache."""

import shutil
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sam3d.common.cleanup import cleaned_by
from sam3d.common.storage import atomic_path, cache_folder, explain_write_error, locked, resource
from sam3d.demo.config import INTRINSICS, DemoConfig, frame_files, scene_files, true_mask_file
from sam3d.errors import Sam3dError
from sam3d.progress import Progress, silent

MARKER = "synthetic.json"
_LOCK = ".sam3d-demo.lock"
# Increase this when the default room's files change. If its pixels do, remake the shipped masks.
_VERSION = 1
_DEFAULT = DemoConfig()


class _Marker(BaseModel):
    """Says that a scan is generated, and which files a later one may replace."""

    recipe: dict[str, object]
    files: list[str]


def write_demo(
    folder: Path | str,
    seed: int = 0,
    *,
    frames: int = _DEFAULT.frames,
    size: tuple[int, int] = _DEFAULT.size,
    rooms: int = 1,
    mesh: bool = True,
    true_masks: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a scan in ScanNet's export layout, and return its folder.

    `frames` are shared among `rooms`, whose seeds count up from `seed`; `size` is (width, height).
    Without `mesh` there are no segments or truth either. `true_masks` adds a folder of that name
    with each pixel's true object, which can stand in for SAM where only speed is measured.

    An earlier demo's files are replaced, and any others beside them are kept. A failed or cancelled
    call removes what it wrote.
    """
    config = DemoConfig(seed=seed, frames=frames, size=size, rooms=rooms, true_masks=true_masks)
    if config.frames < config.rooms:
        raise Sam3dError(f"{frames} frames cannot cover {rooms} rooms. Ask for more frames.")
    folder = Path(folder).expanduser().resolve()
    try:
        is_used = folder.exists() and any(path.name != _LOCK for path in folder.iterdir())
        if is_used and not is_synthetic(folder):
            raise Sam3dError(
                f"{folder} is not empty and is not an earlier demo. Choose a new or empty folder."
            )
        with locked(folder / _LOCK):
            _remove_demo(folder)
            _write(folder, config, mesh, progress)
    except OSError as error:
        raise _cannot_write(folder, error) from error
    return folder


def demo_scan(progress: Progress = silent) -> tuple[Path, Path]:
    """The default room, generated in the cache on first use, and the folder of its masks."""
    folder = _cached_room()
    if not demo_is_ready():
        try:
            scratch = folder.with_name(f".{uuid.uuid4().hex}")
            with cleaned_by(partial(shutil.rmtree, scratch)):
                made = write_demo(scratch / folder.name, progress=progress)
                if not demo_is_ready():
                    shutil.rmtree(folder, ignore_errors=True)
                    made.rename(folder)
        except OSError as error:
            if not demo_is_ready():  # another process may have got there first
                raise _cannot_write(folder, error) from error
    return folder, resource("demo_masks")


def demo_is_ready() -> bool:
    """Whether `demo_scan` will return at once. A cache that has lost a file is not ready."""
    folder = _cached_room()
    marker = _read_marker(folder)
    return marker is not None and all((folder / name).is_file() for name in marker.files)


def is_synthetic(scan_path: Path | str) -> bool:
    """Whether `write_demo` made this scan."""
    return _read_marker(Path(scan_path)) is not None


def _write(folder: Path, config: DemoConfig, mesh: bool, progress: Progress) -> None:
    progress("Generating the room", 0, 0)
    from sam3d.demo.recording import record

    has_masks = config == _DEFAULT and not (folder / "masks").exists()
    masks = sorted(resource("demo_masks").glob("*")) if has_masks else []
    files = [name for frame in range(config.frames) for name in frame_files(frame)]
    files += [*INTRINSICS, *(f"masks/{mask.name}" for mask in masks)]
    files += map(true_mask_file, range(config.frames)) if config.true_masks else ()
    files += scene_files(folder.name) if mesh else ()
    for name in files:
        if (folder / name).exists():
            raise Sam3dError(f"{folder / name} is not the demo's. Move it or choose a new folder.")
    # The marker goes first, so that a killed run still leaves a folder that may be replaced.
    with atomic_path(folder / MARKER) as scratch:
        scratch.write_text(_Marker(recipe=dict(config), files=files).model_dump_json(), "utf-8")
    try:
        for parent in {(folder / name).parent for name in files}:
            parent.mkdir(exist_ok=True)
        for mask in masks:
            shutil.copyfile(mask, folder / "masks" / mask.name)
        record(folder, config, mesh, progress)
    except BaseException:
        _remove_demo(folder)
        if not any(path.name not in (MARKER, _LOCK) for path in folder.iterdir()):
            (folder / MARKER).unlink()
        raise


def _remove_demo(folder: Path) -> None:
    """Delete the files that the marker lists, but not the marker."""
    marker = _read_marker(folder)
    if marker is None:
        return
    listed = {folder / name for name in marker.files}
    own = listed.intersection([*folder.glob("*"), *folder.glob("*/*")])
    for path in own:
        path.unlink()
    for parent in {path.parent for path in listed}.intersection(folder.glob("*")):
        with suppress(OSError):
            parent.rmdir()


def _read_marker(folder: Path) -> _Marker | None:
    try:
        return _Marker.model_validate_json((folder / MARKER).read_bytes())
    except (OSError, ValidationError):
        return None


def _cached_room() -> Path:
    return cache_folder() / f"demo-{_VERSION}" / "demo_room"


def _cannot_write(folder: Path, error: OSError) -> Sam3dError:
    return Sam3dError(f"Cannot write the demo to {folder}: {explain_write_error(error)}")
