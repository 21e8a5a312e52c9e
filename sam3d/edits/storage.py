"""Edits as JSON. Each mesh's grid is written once, and arrays are compressed, in base64."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from sam3d.common.settings import Settings
from sam3d.edits.edit import Edit, EditKind
from sam3d.edits.region import Region, SurfaceGrid
from sam3d.errors import Sam3dError

_Count = Annotated[int, Field(gt=0, lt=2**31)]


class _Grid(Settings):
    digest: str
    vertex_count: _Count
    cell_count: _Count
    cell_m: float = Field(gt=0)
    origin: tuple[float, float, float]
    shape: tuple[_Count, _Count, _Count]
    cells: str


class _Step(Settings):
    kind: EditKind
    instance: int = Field(-1, ge=-1, lt=20_000_000)
    name: str | None = None
    checked: bool | None = None
    grid: int | None = Field(None, ge=0)
    vertices: str = ""
    cells: str = ""


def edits_to_json(edits: Sequence[Edit]) -> dict[str, Any]:
    grids = list(dict.fromkeys(edit.region.grid for edit in edits if edit.region))

    def step(edit: Edit) -> _Step:
        made = _Step(kind=edit.kind, instance=edit.instance, name=edit.name, checked=edit.checked)
        if not (region := edit.region):
            return made
        vertices, cells = _text(region.packed_vertices), _text(region.packed_cells)
        return made.changed(grid=grids.index(region.grid), vertices=vertices, cells=cells)

    def stored(grid: SurfaceGrid) -> _Grid:
        plain = {name: value for name, value in vars(grid).items() if name != "packed_cells"}
        return _Grid(**plain, cells=_text(grid.packed_cells))

    return {
        "steps": [step(edit).model_dump(exclude_defaults=True) for edit in edits],
        "grids": [stored(grid).model_dump() for grid in grids],
    }


def edits_from_json(content: dict[str, Any]) -> tuple[Edit, ...]:
    """Raises Sam3dError, with a sentence that names the damaged entry."""
    grids: list[SurfaceGrid] = []
    edits: list[Edit] = []
    entry = "the list of edits"
    try:
        for number, grid in enumerate(content.get("grids", ()), 1):
            entry = f"grid {number} of the edits"
            grids.append(_read_grid(_Grid(**grid)))
        for number, step in enumerate(content.get("steps", ()), 1):
            entry = f"edit {number}"
            edits.append(_read_step(_Step(**step), grids))
    except (Sam3dError, ValueError, TypeError) as error:
        raise Sam3dError(f"{entry} cannot be read: {str(error).rstrip('.')}.") from None
    return tuple(edits)


def _read_grid(stored: _Grid) -> SurfaceGrid:
    grid = SurfaceGrid(**stored.model_dump(exclude={"cells"}), packed_cells=b64decode(stored.cells))
    grid.centres()
    return grid


def _read_step(step: _Step, grids: Sequence[SurfaceGrid]) -> Edit:
    region = None
    if step.grid is not None:
        if step.grid >= len(grids):
            raise ValueError("its grid is missing")
        region = Region(grids[step.grid], b64decode(step.vertices), b64decode(step.cells))
        region.vertices()
        region.cells()
    return Edit(step.kind, step.instance, region, step.name, step.checked)


def _text(packed: bytes) -> str:
    return b64encode(packed).decode()
