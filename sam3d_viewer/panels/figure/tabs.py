"""The figure dialog's tabs."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QScrollArea, QTabWidget, QWidget

from sam3d.common.settings import Context, declared
from sam3d_viewer.panels.figure.captions import CaptionsEditor
from sam3d_viewer.panels.figure.crop import CropEditor
from sam3d_viewer.panels.figure.path import PathEditor
from sam3d_viewer.panels.figure.rows import RowsEditor
from sam3d_viewer.panels.figure.subjects import SubjectEditor
from sam3d_viewer.state.project.recipe import PRINT_WIDTHS_MM, TEMPLATES, Recipe
from sam3d_viewer.widgets.basics import SPACING, boxed, column
from sam3d_viewer.widgets.form import SettingsForm

_FORMS = {
    "Teaser": ("photos", "max_labels"),
    "Truth": ("errors", "scores"),
    "Look": (
        "background",
        "mute",
        "floaters",
        "base",
        "orthographic",
        "points",
        "colorblind",
        "trim",
        "inset_zoom",
        "columns",
    ),
    "Words": ("font", "font_size", "notes"),
    "Size": ("print_width", "dpi", "width"),
    "Video": ("motion", "seconds"),
}
_PRESETS = {
    "single": "One column of two",
    "page": "A one-column page",
    "double": "Both columns",
    "slide": "A slide",
}


class FigureTabs(QTabWidget):
    """The figure dialog's tabs, which show a recipe and signal the user's edits to it."""

    edited = Signal(object)
    """A dictionary of the recipe's new values."""

    def __init__(self, subjects: SubjectEditor, rows: RowsEditor, path: PathEditor) -> None:
        super().__init__()
        self.subjects, self.rows, self.captions = subjects, rows, CaptionsEditor()
        self.crop, self.path = CropEditor(), path
        self.template = QComboBox()
        self.template.setAccessibleName("Template")
        self.template.addItems(list(TEMPLATES.values()))
        self.template.activated.connect(lambda i: self.edited.emit({"template": [*TEMPLATES][i]}))
        self.preset = QComboBox(placeholderText="Another width")
        self.preset.setAccessibleName("Print width")
        for name, width_mm in PRINT_WIDTHS_MM.items():
            self.preset.addItem(f"{_PRESETS[name]} ({width_mm:g} mm)", width_mm)
        self.preset.activated.connect(lambda: self._set("print_width", self.preset.currentData()))
        settings = {setting.name: setting for setting in declared(Recipe)}
        self.forms = {t: SettingsForm(map(settings.__getitem__, n)) for t, n in _FORMS.items()}
        for form in self.forms.values():
            form.edited.connect(self._set)
        for editor in (subjects, rows, self.crop, path):
            editor.edited.connect(self.edited)
        forms = self.forms
        self._add("Content", self.template, forms["Teaser"], subjects, rows, forms["Truth"])
        self._add("Look", forms["Look"], self.crop)
        self._add("Captions", forms["Words"], self.captions)
        self._add("Size", self.preset, forms["Size"])
        self._add("Video", forms["Video"], path)

    def show_recipe(self, recipe: Recipe, has_truth: bool) -> None:
        self.template.setCurrentIndex(list(TEMPLATES).index(recipe.template))
        self.preset.setCurrentIndex(self.preset.findData(recipe.print_width))
        for editor in (self.subjects, self.rows, self.crop, self.path):
            editor.show_recipe(recipe)
        self.forms["Teaser"].setVisible(recipe.template == "teaser")
        reasons = recipe.without_effect(Context(has_truth=has_truth))
        reasons.pop("dpi", None)  # editing it clears the width, which is what overrules it
        for form in self.forms.values():
            form.show_values(recipe)
            form.disable(reasons)

    def _set(self, name: str, value: object) -> None:
        """The DPI and the width in pixels both set the size, so the later edit wins."""
        self.edited.emit({name: value} | ({"width": None} if name == "dpi" else {}))

    def _add(self, title: str, *parts: QWidget) -> None:
        layout = column(*parts, None, margin=SPACING)
        layout.setSpacing(2 * SPACING)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(boxed(layout))
        self.addTab(scroll, title)
