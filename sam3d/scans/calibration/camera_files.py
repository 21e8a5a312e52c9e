"""Files of intrinsics and lens distortion, as text, JSON or YAML: finding and reading them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.cameras import Calibration, camera_from_numbers
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import ImageFile
from sam3d.scans.lens import Lens
from sam3d.scans.names import Folder
from sam3d.scans.text import read_json, read_numbers, read_text

CAMERA_SUFFIXES = (".txt", ".csv", ".json", ".yaml", ".yml", ".npy", ".pincam")

_NAMES = ("k.txt", "*intrinsic*.txt", "k.csv", "*intrinsic*.csv", "*intrinsic*.json")
_OTHER_NAMES = ("camera_matrix.*", "*.k.txt", "*_k.txt", "k.npy", "*intrinsic*.npy")
_POSSIBLE_NAMES = (
    *(f"{stem}{suffix}" for stem in ("*cam*", "*calib*", "k_*") for suffix in CAMERA_SUFFIXES),
    *("*.yaml", "*.yml"),
)
"""Files of these names may hold anything, so they count only if they hold a camera."""
_LARGEST_POSSIBLE_BYTES = 100_000
_DISTORTION_NAMES = ("*distortion*.txt", "dist.txt", "dist_co*.txt", "d.txt")

_MATRIX_KEYS = ("intrinsic_matrix", "camera_matrix", "cameramatrix", "k", "cam_k", "intrinsics")
_DISTORTION_KEYS = (
    *("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "distcoeffs"),
    *("distortion", "coeffs", "dist", "d"),
)
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_FISHEYE_MODELS = ("fisheye", "equidistant", "equi", "opencv_fisheye", "kannalabrandt8")
_OTHER_MODELS = ("fov", "ftheta", "equirectangular", "fisheye624", "omni")


def find_camera_files(folder: Folder) -> tuple[Path | None, Path | None]:
    """The depth camera's file, and the colour camera's if it has another."""
    inner = folder.folder("intrinsic", "intrinsics")
    files = Folder(inner).files(*_NAMES) if inner else []
    files = files or folder.files(*_NAMES, *_OTHER_NAMES)
    if not files and len(folder.files("*.json")) == 1 and folder.file("*.log"):
        files = folder.files("*.json")
    files = [file for file in files if not file.name.lower().startswith("frame-")]
    files = files or list(filter(_holds_camera, folder.files(*_POSSIBLE_NAMES)[:20]))
    files = files or folder.files("cam*.json", "*intrinsic*.y*ml")

    def naming(*words: str) -> Path | None:
        return next((f for f in files if any(word in f.name.lower() for word in words)), None)

    color = naming("color", "colour", "rgb")
    depth = naming("depth") or next((file for file in files if file != color), None)
    return (depth, color) if depth else (color, None)


def read_camera(path: Path) -> Calibration:
    """From a matrix or a line of numbers, or from JSON or YAML with the usual keys."""
    match path.suffix.lower():
        case ".json":
            return camera_from_keys(read_json(path), path)
        case ".yaml" | ".yml":
            return camera_from_keys(read_yaml(path), path)
        case ".npy":
            return camera_from_numbers(ImageFile(path).values().ravel().tolist(), path)
    numbers = read_numbers(path)
    if len(numbers) == 6 and all(map(float.is_integer, numbers[:2])) and numbers[0] > numbers[4]:
        return camera_from_numbers(numbers[2:], path, (int(numbers[0]), int(numbers[1])))
    is_list = len(numbers) in (8, 9) and all(numbers[:4])  # A matrix has zeros there.
    end = 4 if is_list else 9 if len(numbers) in (13, 14, 17) else len(numbers)
    camera, source, coefficients = camera_from_numbers(numbers[:end], path), path, numbers[end:]
    # A frame's own file lies among thousands, so its folder is not searched.
    if (
        not coefficients
        and not re.search(r"\d{3}|\d$", path.stem)
        and (beside := _distortion_file(path))
    ):
        source, coefficients = beside, read_numbers(beside)
    return replace(camera, lens=lens_from_numbers(coefficients, source))


def read_yaml(path: Path) -> dict[str, Any]:
    """YAML as OpenCV and ROS write it. Tags are ignored, and every value is text."""
    import yaml

    text = re.sub(r"^%YAML.*", "", read_text(path), flags=re.MULTILINE)
    try:
        content = next(yaml.load_all(text, yaml.BaseLoader), None)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}," if mark else path
        raise Sam3dError(f"{where} is not valid YAML. Fix or replace it.") from error
    return content if isinstance(content, dict) else {}


def camera_from_keys(content: Mapping[str, Any], source: object) -> Calibration:
    """From the keys of Open3D, OpenCV, ROS, Kalibr, ORB-SLAM, RealSense, Replica or nerfstudio."""
    inner = next((content[k] for k in ("camera", "cam0") if isinstance(content.get(k), dict)), None)
    values = {re.sub(r"^camera1?\.", "", k.lower()): v for k, v in (inner or content).items()}

    def value(*keys: str) -> Any:
        return next((values[key] for key in keys if values.get(key) is not None), None)

    try:
        focal = value("fx", "fl_x"), value("fy", "fl_y", "fl_x")
        pinhole = [*focal, value("cx", "ppx"), value("cy", "ppy")]
        numbers = numbers_of(value(*_MATRIX_KEYS) or pinhole)
        sides = value("width", "w", "image_width"), value("height", "h", "image_height")
        size = None if None in sides else (int(float(sides[0])), int(float(sides[1])))
        model = str(value("distortion_model", "camera_model", "model", "type")).lower()
        fisheye = model in _FISHEYE_MODELS or value("is_fisheye") is True
        names = ("k1", "k2", "k3", "k4") if fisheye else _COEFFICIENTS
        listed = next(
            (v for k in _DISTORTION_KEYS if isinstance(v := values.get(k), list | dict)), []
        )
        coefficients = numbers_of(listed or [value(name) or 0 for name in names])
    except (TypeError, ValueError, OverflowError, KeyError) as error:
        raise Sam3dError(
            f"{source} holds no intrinsics. It needs intrinsic_matrix, or fx, fy, cx and cy; or "
            "give --intrinsics FX,FY,CX,CY."
        ) from error
    if model in _OTHER_MODELS:
        raise unknown_lens(model, source)
    if not fisheye and "fl_x" in values and value("k4") and "k5" not in values:
        raise unknown_lens("with a k4 of the eighth power", source)
    camera = camera_from_numbers(numbers, source, size)
    return replace(camera, lens=lens_from_numbers(coefficients, source, fisheye))


def stored_camera(content: Mapping[str, Any], source: object) -> Calibration | Unusable:
    """One frame's camera, or the reason for skipping that frame."""
    try:
        return camera_from_keys(content, source)
    except Sam3dError as error:
        return Unusable(str(error))


def lens_from_numbers(
    numbers: Sequence[float], source: object, fisheye: bool = False
) -> Lens | None:
    """From coefficients in OpenCV's order, of which the last may be left out. None if all are 0."""
    if not (fisheye or any(numbers)):
        return None
    used = np.trim_zeros(np.array(numbers), "b").tolist()
    count = next((n for n in ((4,) if fisheye else (5, 8, 12, 14)) if n >= len(used)), None)
    if count is None or not np.isfinite(used).all():
        raise Sam3dError(f"{source} has distortion coefficients of no known model. Fix them.")
    return Lens((*used, *[0.0] * (count - len(used))), fisheye)


def unknown_lens(model: str, source: object) -> Sam3dError:
    return Sam3dError(
        f"{source} has the camera model {model}, which is not read. Undistort the images and "
        "depth with the program that wrote it."
    )


def numbers_of(value: Any) -> list[float]:
    """The numbers in nested lists, or in OpenCV's {rows, cols, data}."""
    return [float(x) for x in np.ravel(value["data"] if isinstance(value, dict) else value)]


def _distortion_file(camera: Path) -> Path | None:
    """The file of coefficients beside a camera's. One named for the other camera is not its own."""

    def sensor(path: Path) -> str:
        found = re.search("depth|col|rgb", path.name.lower())
        return found[0].replace("rgb", "col") if found else ""

    files = Folder(camera.parent).files(*_DISTORTION_NAMES)
    return next((f for f in files if f != camera and sensor(f) in ("", sensor(camera))), None)


def _holds_camera(path: Path) -> bool:
    try:
        return path.stat().st_size < _LARGEST_POSSIBLE_BYTES and bool(read_camera(path))
    except (Sam3dError, OSError):
        return False
