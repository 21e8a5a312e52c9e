"""The controls for a figure's crop box."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import CropBox
from sam3d_viewer.widgets.basics import column, label, row, slider, tool_button

_ENDS = ("from", "to")


class CropEditor(QWidget):
    """Two sliders for each of the room's axes: where the crop box starts, and where it ends."""

    edited = Signal(object)
    """A dictionary of the recipe's new values."""

    def __init__(self) -> None:
        super().__init__()
        self.sliders = {
            axis: [slider(0, 100, f"{axis.capitalize()}: {end}", 5) for end in _ENDS]
            for axis in CropBox.model_fields
        }
        form = QFormLayout()
        for axis, (start, end) in self.sliders.items():
            form.addRow(axis.capitalize(), row(start, end))
            start.valueChanged.connect(self._on_moved)
            end.valueChanged.connect(self._on_moved)
        self.reset = tool_button(
            "restore", "Reset the crop box", lambda: self.edited.emit({"crop": None})
        )
        hint = label("Where the box starts, and where it ends.", "hint")
        self.setLayout(
            column(row(label("Crop box", "heading", False), None, self.reset), form, hint)
        )

    def show_recipe(self, recipe: Recipe) -> None:
        self.reset.setEnabled(bool(recipe.crop))
        for axis, span in recipe.crop or CropBox():
            for one, share in zip(self.sliders[axis], span, strict=True):
                with QSignalBlocker(one):
                    one.setValue(round(100 * share))

    def _on_moved(self) -> None:
        spans = {}
        for axis, (start, end) in self.sliders.items():
            low = min(start.value(), max(end.value() - 1, 0))
            spans[axis] = low / 100, max(end.value(), low + 1) / 100
        box = CropBox(**spans)
        self.edited.emit({"crop": None if box == CropBox() else box})
