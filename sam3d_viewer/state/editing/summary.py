"""What Edit mode's selection is, in terms of the result's instances."""

from dataclasses import dataclass

from sam3d.naming.names import Name
from sam3d_viewer.state.editing.draft import EditState, central_vertex
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.viewport.camera import as_vector


@dataclass(frozen=True)
class Summary:
    """The facts about a selection that the panels and the menus show."""

    size: int = 0
    instances: tuple[int, ...] = ()
    """Those that are clicked or mostly selected."""
    is_whole: bool = False
    """Whether it is exactly those."""
    is_checked: bool = False
    name: Name | None = None
    handle: Handle | None = None
    """On the first of `instances`."""

    @classmethod
    def of(cls, state: EditState) -> "Summary":
        draft, result = state.draft, state.result
        if not draft.size or not (found := draft.instances(result)):
            return cls(draft.size)
        is_whole = bool(draft.whole_instances(result))
        is_checked = is_whole and result.checked.issuperset(found)
        heart = central_vertex(result.scene, result.labels == found[0])
        handle = Handle(position=as_vector(result.points[heart]))
        return cls(draft.size, tuple(found), is_whole, is_checked, state.name, handle)

    @property
    def text(self) -> str:
        count, size = len(self.instances), f"{self.size:,} vertices"
        if not self.size:
            return "Nothing is selected."
        if not self.is_whole:
            return f"{size} selected."
        which = f"Instance {self.instances[0]}" if count == 1 else f"{count:,} instances"
        return f"{which}: {size}{', checked' * self.is_checked}."
