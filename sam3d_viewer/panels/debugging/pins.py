"""The pins, and whether each one applies."""

from sam3d.explain import Explainer
from sam3d.explain.photos import Photo, photos_of
from sam3d.masks.mask_set import MaskSet
from sam3d.pins import PlacedPin
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.debugging.photo_list import PhotoList
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import button, column, label, row

_HINT = (
    "A pin joins two 2D masks or keeps them apart, or ignores a mask or a frame. Make one from "
    "Why, Suspects or the Frame panel."
)
_FORMS = {
    "join": "Join {} and {}",
    "apart": "Keep {} and {} apart",
    "ignore-mask": "Ignore mask {}",
    "ignore-frame": "Ignore frame {}",
}

_Row = tuple[str, tuple[Photo, ...]]


class PinsPanel(ResultPanel[list[_Row]]):
    """The list of pins, which says why any of them does not apply."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, _HINT)
        self.hint = label(_HINT, "hint")
        self.list = PhotoList(document, 3)
        self.list.chosen.connect(self._on_chosen)
        self.remove = button("Remove", self._remove)
        self.set_content(column(self.hint, (self.list, 1), row(None, self.remove)))

    def gather(self, snapshot: Snapshot, progress: Progress) -> list[_Row]:
        masks, explainer = snapshot.result.masks, snapshot.explainer
        return [(_describe(one, masks), _photos(one, explainer)) for one in snapshot.result.pins]

    def present(self, snapshot: Snapshot, content: list[_Row]) -> None:
        self.list.fill(snapshot.explainer, content)
        self.hint.setVisible(not content)
        self.remove.setEnabled(False)

    def _on_chosen(self, row: int) -> None:
        self.remove.setEnabled(True)
        if snapshot := self.live:
            placed = snapshot.result.pins[row]
            if placed.pin.kind != "ignore-frame":
                navigation.show_masks(self.document, placed.ids)
            elif placed.ids:
                self.document.selection.update(decision=None, frame=placed.ids[0])

    def _remove(self) -> None:
        if self._presented and self.list.currentRow() >= 0:
            self.document.inputs.remove_pin(self._presented.result.pins[self.list.currentRow()].pin)


def _describe(placed: PlacedPin, masks: MaskSet) -> str:
    pin = placed.pin
    names = [f"{anchor.frame} at ({anchor.x}, {anchor.y})" for anchor in pin.anchors]
    if pin.kind == "ignore-frame":
        names = [pin.anchors[0].frame]
    elif placed.ids:
        names = [masks.name(mask) for mask in placed.ids]
    text = _FORMS[pin.kind].format(*names)
    return f"{text}\nNot applied: {placed.problem}." if placed.problem else text


def _photos(placed: PlacedPin, explainer: Explainer) -> tuple[Photo, ...]:
    if placed.pin.kind == "ignore-frame":
        return tuple(Photo(frame, (), "") for frame in placed.ids)
    return photos_of(explainer, *placed.ids)
