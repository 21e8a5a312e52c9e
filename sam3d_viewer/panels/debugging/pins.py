"""The pins, and whether each one applies."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QListWidgetItem

from sam3d.masks.mask_set import MaskSet
from sam3d.pins import PlacedPin
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import button, column, icon, label, row, text_list

_HINT = (
    "A pin joins two 2D masks or keeps them apart, or ignores a mask or a frame. Make one from "
    "Why, Suspects or the Frame panel."
)
_FORMS = {
    "join": ("link-variant", "Join {} and {}"),
    "apart": ("link-variant-off", "Keep {} and {} apart"),
    "ignore-mask": ("eye-off-outline", "Ignore mask {}"),
    "ignore-frame": ("image-off-outline", "Ignore frame {}"),
}


class PinsPanel(ResultPanel[list[str]]):
    """The list of pins, which says why any of them does not apply."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, _HINT)
        self.hint = label(_HINT, "hint")
        self.list = text_list()
        self.list.currentRowChanged.connect(self._on_chosen)
        self.remove = button("Remove", self._remove)
        self.set_content(column(self.hint, (self.list, 1), row(None, self.remove)))

    def gather(self, snapshot: Snapshot, progress: Progress) -> list[str]:
        return [_describe(placed, snapshot.result.masks) for placed in snapshot.result.pins]

    def present(self, snapshot: Snapshot, content: list[str]) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
        for placed, text in zip(snapshot.result.pins, content, strict=True):
            symbol = "alert-outline" if placed.problem else _FORMS[placed.pin.kind][0]
            self.list.addItem(QListWidgetItem(icon(symbol), text))
        self.hint.setVisible(not content)
        self.remove.setEnabled(False)

    def _on_chosen(self, row: int) -> None:
        self.remove.setEnabled(row >= 0)
        if row >= 0 and (snapshot := self.live):
            placed = snapshot.result.pins[row]
            if placed.pin.kind != "ignore-frame":
                self.document.selection.update(decision=None, outlined=placed.ids)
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
    text = _FORMS[pin.kind][1].format(*names)
    return f"{text}\nNot applied: {placed.problem}." if placed.problem else text
