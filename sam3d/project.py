"""The project file: a scan and everything that was chosen for it, as a little JSON."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from sam3d.common.storage import joined_path, portable_path, relative_path, write_json
from sam3d.edits.edit import Edit
from sam3d.edits.storage import edits_from_json, edits_to_json
from sam3d.errors import Sam3dError
from sam3d.mask_sources import source_kind
from sam3d.masks.source import open_source, source_files
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.presets import expanded, preset_of
from sam3d.scans.options import ScanOptions
from sam3d.scans.text import read_json

if TYPE_CHECKING:
    from sam3d.pipeline import Pipeline

SUFFIX = ".sam3d.json"
FORMAT = "sam3d-project"
VERSION = 2
"""Format 2 adds the edits. A project that has none is written in format 1."""


@dataclass(frozen=True)
class Project:
    """A scan with all that was chosen for it: options, parameters, pins, edits and the view.

    Paths are absolute here, and relative to the file in it.
    """

    scan: Path
    options: ScanOptions = field(default_factory=ScanOptions)
    params: Params = field(default_factory=Params)
    pins: tuple[Pin, ...] = ()
    masks_fingerprint: str = ""
    """Of the masks when the project was saved; empty if there were none yet."""
    view: dict[str, Any] = field(default_factory=dict)
    """The viewer's own JSON: cameras, colours and figure recipes."""
    typed: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of the options and parameters that were given on the command line."""
    edits: tuple[Edit, ...] = ()
    preset: str | None = field(default=None, compare=False)
    """The preset that was named on the command line. Its values are in `options` and `params`."""

    @property
    def preset_name(self) -> str | None:
        """For the record: the preset that was named, or else the one that the options hold."""
        held = preset_of(self.options)
        return self.preset or (held.name if held else None)

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The true classes that were chosen for scoring in the viewer."""
        return self._shown_list("classes")

    @property
    def name_list(self) -> tuple[str, ...] | None:
        """The names that the model suggested from in the viewer, if it did."""
        return self._shown_list("name_list")

    def _shown_list(self, key: str) -> tuple[str, ...] | None:
        names = _display(self.view).get(key)
        return tuple(map(str, names)) if names and isinstance(names, list) else None

    def missing(self) -> list[Path]:
        """The scan and the other inputs that are not where the project says."""
        paths = [self.scan, *option_paths(self.options).values()]
        return [path for path in paths if not os.path.exists(path)]  # noqa: PTH110 - never raises

    def require_inputs(self, file: Path, but: Collection[Path] = ()) -> None:
        """Refuse a project, read from `file`, whose inputs are not all there."""
        if missing := [path for path in self.missing() if path not in but]:
            raise Sam3dError(
                f"{file} needs {missing[0]}, which is not there. Move it back, or open the project "
                "in the viewer and locate it."
            )

    def relocated(self, scan: Path) -> "Project":
        """With the scan at a new place, and the inputs that moved with it."""
        scan = scan.absolute()

        def follow(path: Path) -> Path:
            moved = joined_path(scan, relative_path(path, self.scan))
            left_behind = path.exists() and not path.is_relative_to(self.scan)
            return moved if moved.exists() and not left_behind else path

        return replace(self, scan=scan, options=_mapped(self.options, follow))

    def overridden(
        self, options: Mapping[str, Any], params: Mapping[str, Any], pins: Sequence[Pin] = ()
    ) -> "Project":
        """With some values replaced and pins added. Naming a model sets saved masks aside.

        A "preset" among the options replaces the project's values, and gives way to the others.
        """
        typed = self.typed | {*options, *params}
        options = {"masks": None, **options} if "model" in options else options
        preset = options.get("preset", self.preset)
        options, params = expanded(options, params)
        new = replace(
            self,
            preset=preset,
            options=self.options.changed(**options),
            params=self.params.changed(**params),
            pins=(*self.pins, *pins),
            typed=typed,
        )
        changed = {name for name, value in new.params if value != getattr(self.params, name)}
        same = new.options == self.options and changed.isdisjoint(source_kind(new.options).settings)
        return new if same else replace(new, masks_fingerprint="")


class _File(BaseModel):
    scan: str
    options: dict[str, Any] = {}
    params: dict[str, Any] = {}
    pins: list[dict[str, Any]] = []
    masks_fingerprint: str = ""
    view: dict[str, Any] = {}
    edits: dict[str, Any] = {}


def is_project(path: Path) -> bool:
    """By its name, so that a damaged project is explained as one, or else by its content."""
    name = path.name.lower()
    if name.endswith(".json") and not path.is_dir():
        with suppress(Sam3dError):
            return name.endswith(SUFFIX) or read_json(path).get("format") == FORMAT
    return False


def open_project(path: Path) -> Project:
    """The project in a file, or a new one for a scan."""
    return read_project(path) if is_project(path) else Project(path)


def read_project(path: Path) -> Project:
    """The scan need not exist: see `Project.missing`."""
    content = read_json(path)
    version = content.get("version")
    if content.get("format") != FORMAT:
        raise Sam3dError(f"{path} is not a SAM3D project. Open a {SUFFIX} file or a scan.")
    if not isinstance(version, int | float):
        raise Sam3dError(f"{path} is damaged: its version is not a number. Fix it.")
    if version > VERSION:
        raise Sam3dError(
            f"{path} has project format {version}, and this program reads up to {VERSION}. "
            "Update SAM3D Viewer to open it."
        )
    folder = path.resolve().parent
    try:
        file = _File.model_validate(content)
        # Version 0.2.0 kept the least confidence in the view.
        least = _display(file.view).pop("min_confidence", 0)
        return Project(
            joined_path(folder, file.scan),
            _mapped(ScanOptions(**file.options), lambda relative: joined_path(folder, relative)),
            Params.from_saved({"min_confidence": least, **file.params}, folder),
            tuple(Pin(**pin) for pin in file.pins),
            file.masks_fingerprint,
            file.view,
            edits=edits_from_json(file.edits),
        )
    except ValidationError as error:
        fault = f"its {error.errors()[0]['loc'][0]} entry is missing or of the wrong kind."
    except (Sam3dError, TypeError) as error:
        fault = str(error)
    raise Sam3dError(f"{path} is damaged: {fault} Fix it in a text editor, or open the scan.")


def write_project(path: Path, project: Project) -> None:
    """Every parameter and SAM's model are written out, since defaults differ between machines and
    versions. The device is not: it belongs to the machine.
    """
    folder = path.absolute().parent
    options = with_model(project.options).changed(device=None)
    paths = {name: portable_path(target, folder) for name, target in option_paths(options).items()}
    content = {
        "format": FORMAT,
        "version": VERSION if project.edits else 1,
        "scan": portable_path(project.scan, folder),
        "preset": project.preset_name,
        "options": options.model_dump(exclude_none=True) | paths,
        "params": project.params.to_saved(folder),
        "pins": [pin.model_dump() for pin in project.pins],
        "masks_fingerprint": project.masks_fingerprint,
        "view": project.view,
    }
    edits = {"edits": edits_to_json(project.edits)} if project.edits else {}
    write_json(path, content | edits)


def with_model(options: ScanOptions) -> ScanOptions:
    """The options with this machine's choice of model made explicit, if one is to run."""
    if options.masks or options.model:
        return options
    model = open_source(options).running_model
    return options.changed(model=model.name) if model else options


def masks_fingerprint(pipeline: "Pipeline", params: Params) -> str:
    """Changes when the masks' content does, wherever they lie. Computes any that are missing."""
    return pipeline.masks(params).fingerprint


def option_paths(options: ScanOptions) -> dict[str, Path]:
    """The options that name files or folders. A model counts only if it is a file that is used."""
    paths = {name: value for name, value in options if isinstance(value, Path)}
    return paths | source_files(options)


def _display(view: dict[str, Any]) -> dict[str, Any]:
    display = view.get("display")
    return display if isinstance(display, dict) else {}


def _mapped(options: ScanOptions, change: Callable[[Path], Path]) -> ScanOptions:
    return options.changed(**{n: str(change(path)) for n, path in option_paths(options).items()})
