"""The controls for a teaser: its photos, and the objects that it labels."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from sam3d.common.parsing import words
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import LONGEST_CAPTION, ObjectLabel
from sam3d_viewer.widgets.basics import button, column, label, row, tool_button, tooltip

_OWN_NAME = "(its name)"


class TeaserEditor(QWidget):
    """The frames of a teaser's photos, and the list of its labels."""

    edited = Signal(object)
    """A dictionary of the recipe's new values."""
    refused = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._recipe = document, Recipe()
        self.frames = QLineEdit(placeholderText="Automatic")
        self.frames.setAccessibleName("The photos' frames")
        self.frames.setToolTip(tooltip("The names of the photos' frames, with commas between."))
        self.frames.editingFinished.connect(
            lambda: self.edited.emit({"photo_frames": words(self.frames.text())})
        )
        self.add_frame = tool_button("plus", "Add the window's current frame", self._add_frame)
        self.labels = QListWidget()
        self.labels.setAccessibleName("Labels")
        self.labels.setFixedHeight(self.fontMetrics().height() * 5)
        self.labels.itemChanged.connect(self._on_text)
        self.add_label = button(
            "Label the selection", self._add_label, "Point at the instance selected in the window."
        )
        self.remove = tool_button("delete-outline", "Remove the label", self._remove)
        self._hint = label("", "hint")
        self.setLayout(
            column(
                row(label("Frames", wrap=False), (self.frames, 1), self.add_frame),
                row(label("Labels", "heading"), None, self.add_label, self.remove),
                self.labels,
                self._hint,
            )
        )

    def show_recipe(self, recipe: Recipe) -> None:
        if recipe.photo_frames != self._recipe.photo_frames:
            self.frames.setText(", ".join(recipe.photo_frames))
        if recipe.labels != self._recipe.labels:
            with QSignalBlocker(self.labels):
                while self.labels.count() > len(recipe.labels):
                    self.labels.takeItem(0)
                for place, one in enumerate(
                    recipe.labels
                ):  # An item may be in an edit, so it stays.
                    item = self.labels.item(place) or QListWidgetItem(self.labels)
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                    item.setText(one.text or _OWN_NAME)
        self._recipe = recipe
        self.labels.setVisible(bool(recipe.labels))
        self.remove.setEnabled(bool(recipe.labels))
        self._hint.setText(
            "Double-click a label to change its text."
            if recipe.labels
            else "Until you choose some, the largest named objects are labelled."
        )

    def _add_frame(self) -> None:
        if snapshot := self._document.snapshot:
            name = snapshot.result.masks.frames[snapshot.selection.frame].name
            frames = dict.fromkeys([*self._recipe.photo_frames, name])
            self.edited.emit({"photo_frames": tuple(frames)})

    def _add_label(self) -> None:
        if selected := self._document.selection.current.instance:
            others = (one for one in self._recipe.labels if one.instance != selected)
            self.edited.emit({"labels": (*others, ObjectLabel(instance=selected))})
        else:
            self.refused.emit("Select an instance in the 3D view first.")

    def _remove(self) -> None:
        labels = list(self._recipe.labels)
        del labels[self.labels.currentRow()]  # With none current, the last goes.
        self.edited.emit({"labels": tuple(labels)})

    def _on_text(self, item: QListWidgetItem) -> None:
        labels, place = list(self._recipe.labels), self.labels.row(item)
        text = "" if item.text() == _OWN_NAME else item.text().strip()[:LONGEST_CAPTION]
        labels[place] = labels[place].changed(text=text)
        self.edited.emit({"labels": tuple(labels)})
