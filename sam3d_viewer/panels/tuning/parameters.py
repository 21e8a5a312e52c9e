"""The method's parameters."""

from PySide6.QtWidgets import QWidget
from superqt import QCollapsible

from sam3d.common.settings import declared
from sam3d.params import Params
from sam3d.scans.options import ScanOptions
from sam3d_viewer.panels.tuning.criterion import CriterionBox
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import SPACING, column, icon, label
from sam3d_viewer.widgets.form import SettingsForm

_LABELS = {s.name: s.shown.label for s in (*declared(ScanOptions), *declared(Params))}


class ParametersPanel(QWidget):
    """A form for the method's parameters, in which those without effect are disabled."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.criterion = CriterionBox(document)
        self.main = SettingsForm(
            (s for s in declared(Params) if s.shown.main), {"criterion": self.criterion}
        )
        self.other = SettingsForm(s for s in declared(Params) if not s.shown.main)
        self.fold = QCollapsible("Other parameters", self, icon("menu-down"), icon("menu-right"))
        self.fold.setDuration(0)
        self.fold.addWidget(self.other)
        for part in (self.fold, self.fold.content()):
            part.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
        self.ignored = label(role="hint")
        parts = self.criterion.status, self.main, self.ignored, self.fold
        self.setLayout(column(*parts, None, margin=SPACING))
        for form in (self.main, self.other):
            form.edited.connect(lambda name, value: document.inputs.set_params(**{name: value}))
        document.inputs.params_changed.connect(self._on_params_changed)
        document.usage_changed.connect(self._on_usage_changed)
        self._on_params_changed()
        self._on_usage_changed()

    def _on_params_changed(self) -> None:
        for form in (self.main, self.other):
            form.show_values(self._document.inputs.params)

    def _on_usage_changed(self) -> None:
        usage = self._document.usage
        reasons = usage.without_effect()
        for form in (self.main, self.other):
            form.disable(reasons)
        labels: dict[str, list[str]] = {}
        for name in usage.ignored():
            labels.setdefault(reasons[name], []).append(_LABELS[name])
        lines = [f"No effect from {', '.join(names)}: {why}." for why, names in labels.items()]
        self.ignored.setText("\n".join(lines))
        self.ignored.setVisible(bool(lines))
