"""frame-N.color, .depth and .pose side by side, perhaps in seq-N folders.

7-Scenes and 3DMatch are this, and so are 3RScan and the export of ScanNet's C++ reader.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import find_camera_files, read_camera
from sam3d.scans.calibration.cameras import Calibration, camera_from_numbers
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.listing import Entry, Listing, pair_images
from sam3d.scans.names import Folder, FrameFiles
from sam3d.scans.text import TextRow, read_lines, split_fields

_DEPTH_CAMERA = Calibration(585, 585, 320, 240, (640, 480))
_COLOR_CAMERA = Calibration(525, 525, 320, 240, (640, 480))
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
    if info := sequences[0].file("_info.txt"):
        return _with_sensor_info(entries, info)
    places = dict.fromkeys([folder, sequences[0]])
    if folder.path.name.lower().startswith("seq-"):
        places[Folder(folder.path.parent)] = None
    depth, color = next((pair for pair in map(find_camera_files, places) if pair[0]), (None, None))
    above = folder.path.parent / _INTRINSICS
    depth = depth or (above if above.is_file() else None)
    if depth and not color and _is_seven_scenes_camera(depth):
        note = (
            f"{depth.name} holds 7-Scenes' depth camera, so its usual colour camera is used too: "
            f"{_COLOR_CAMERA}. --color-intrinsics changes it."
        )
        return Listing("7-scenes", entries, depth, _COLOR_CAMERA, notes=(note,))
    if depth or any(entry.camera for entry in entries):
        return Listing("7-scenes", entries, depth, color)
    note = (
        f"There is no {_INTRINSICS}, so 7-Scenes' usual intrinsics are used: {_DEPTH_CAMERA} for "
        f"depth and {_COLOR_CAMERA} for colour. --intrinsics and --color-intrinsics change them."
    )
    return Listing("7-scenes", entries, _DEPTH_CAMERA, _COLOR_CAMERA, camera_note=note)


def _is_seven_scenes_camera(path: Path) -> bool:
    """3DMatch's other scans have other cameras, and colour that is registered to their depth."""
    with suppress(Sam3dError):
        return replace(read_camera(path), size=_DEPTH_CAMERA.size) == _DEPTH_CAMERA
    return False


def _with_sensor_info(entries: list[Entry], path: Path) -> Listing:
    """_info.txt has lines of key = numbers: each camera, its image size, and the depth's units."""
    lines = (line.partition("=") for _, line in read_lines(path))
    info = {"".join(split_fields(key)).lower(): split_fields(value) for key, _, value in lines}

    def numbers(key: str) -> list[float]:
        if found := TextRow.of(0, info.get(key.lower(), [])).numbers:
            return found
        raise Sam3dError(f"{path} has no numbers for {key}. Fix it, or export the scan again.")

    def positive(key: str) -> float:
        if not 0 < numbers(key)[0] < 1e9:
            raise Sam3dError(f"{path} gives {key} as {numbers(key)[0]:g}. It should be positive.")
        return numbers(key)[0]

    def camera(kind: str) -> Calibration:
        size = int(positive(f"m_{kind.lower()}Width")), int(positive(f"m_{kind.lower()}Height"))
        return camera_from_numbers(numbers(f"m_calibration{kind}Intrinsic"), path, size)

    scale = positive("m_depthShift") if "m_depthshift" in info else 1000
    listing = Listing("sens-export", entries, camera("Depth"), camera("Color"), scale)
    is_sequence = path.parent.name.lower() == "sequence"
    scene = Folder(path.parent.parent if is_sequence else path.parent)
    mesh = scene.file("mesh.refined.v2.obj", "mesh.refined.obj")
    return replace(listing, layout="3rscan", mesh=mesh) if mesh or is_sequence else listing


def _sequences(folder: Folder) -> list[Folder]:
    candidates = [folder, *map(Folder, folder.folders("seq-*", "sequence"))]
    return [candidate for candidate in candidates if candidate.file("frame-*.depth.*")]


def _entries(sequence: Folder) -> list[Entry]:
    def part(kind: str, suffixes: tuple[str, ...]) -> dict[str, Path]:
        files = sequence.by_stem([f".{kind}{suffix}" for suffix in suffixes], "frame-")
        return {stem.rpartition(".")[0]: path for stem, path in files.items()}

    entries = pair_images(part("color", COLOR_SUFFIXES), part("depth", DEPTH_SUFFIXES))
    poses = FrameFiles(part("pose", (".txt",))).match(entry.name for entry in entries)
    missing = Unusable(f"Its pose is missing from {sequence.path}.")
    cameras = FrameFiles(part("intrinsics", (".txt",)) or part("intrinsic", (".txt",)))
    return [
        replace(entry, pose=poses.get(entry.name, missing), camera=cameras.find(entry.name))
        for entry in entries
    ]
