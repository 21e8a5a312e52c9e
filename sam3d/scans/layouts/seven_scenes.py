"""7-Scenes and 3DMatch: frame-N.color, .depth and .pose side by side, perhaps in seq-N folders."""

from dataclasses import replace
from pathlib import Path

from sam3d.scans.cameras import Camera
from sam3d.scans.faults import Unusable
from sam3d.scans.listing import Entry, Listing, pair_images
from sam3d.scans.names import Folder, FrameFiles
from sam3d.scans.pictures import COLOR_SUFFIXES, DEPTH_SUFFIXES

_DEPTH_CAMERA = Camera(585, 585, 320, 240, (640, 480))
_COLOR_CAMERA = Camera(525, 525, 320, 240, (640, 480))
_INTRINSICS = "camera-intrinsics.txt"


def matches(folder: Folder) -> bool:
    return bool(_sequences(folder))


def read(folder: Folder) -> Listing:
    sequences = _sequences(folder)
    entries = [
        replace(entry, name=f"{sequence.path.name}_{entry.name}") if len(sequences) > 1 else entry
        for sequence in sequences
        for entry in _entries(sequence)
    ]
    above = folder.path.parent / _INTRINSICS
    camera = folder.file(_INTRINSICS) or sequences[0].file(_INTRINSICS)
    if camera or above.is_file():
        return Listing("7-scenes", entries, camera or above)
    note = (
        f"There is no {_INTRINSICS}, so 7-Scenes' usual intrinsics are used: {_DEPTH_CAMERA} for "
        f"depth and {_COLOR_CAMERA} for colour. --intrinsics and --color-intrinsics change them."
    )
    return Listing("7-scenes", entries, _DEPTH_CAMERA, _COLOR_CAMERA, camera_note=note)


def _sequences(folder: Folder) -> list[Folder]:
    candidates = [folder, *map(Folder, folder.folders("seq-*"))]
    return [candidate for candidate in candidates if candidate.file("frame-*.depth.*")]


def _entries(sequence: Folder) -> list[Entry]:
    def part(kind: str, suffixes: tuple[str, ...]) -> dict[str, Path]:
        files = sequence.by_stem([f".{kind}{suffix}" for suffix in suffixes], "frame-")
        return {stem.rpartition(".")[0]: path for stem, path in files.items()}

    entries = pair_images(part("color", COLOR_SUFFIXES), part("depth", DEPTH_SUFFIXES))
    poses = FrameFiles(part("pose", (".txt",))).match(entry.name for entry in entries)
    missing = Unusable(f"Its pose is missing from {sequence.path}.")
    return [replace(entry, pose=poses.get(entry.name, missing)) for entry in entries]
