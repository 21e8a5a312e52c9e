"""The method's parameters."""

from PySide6.QtWidgets import QWidget
from superqt import QCollapsible

from sam3d.params import Params
from sam3d.settings import declared
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import SPACING, column, icon
from sam3d_viewer.widgets.form import SettingsForm


class ParametersPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.main = SettingsForm(s for s in declared(Params) if s.shown.main)
        self.other = SettingsForm(s for s in declared(Params) if not s.shown.main)
        self.fold = QCollapsible("Other parameters", self, icon("menu-down"), icon("menu-right"))
        self.fold.setDuration(0)
        self.fold.addWidget(self.other)
        for part in (self.fold, self.fold.content()):
            part.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
        self.setLayout(column(self.main, self.fold, None, margin=SPACING))
        for form in (self.main, self.other):
            form.edited.connect(lambda name, value: document.set_params(**{name: value}))
        document.edited.connect(self._on_edited)
        self._on_edited()

    def _on_edited(self) -> None:
        params, workspace = self._document.params, self._document.workspace
        for form in (self.main, self.other):
            form.show_values(params)
        runs_sam = not (workspace and workspace.scan.options.masks)
        applies = {
            "ensemble_mode": params.ensemble,
            "ensemble_delta": params.ensemble,
            "refine_threshold": params.refine,
            "mesh_resolution": not (workspace and workspace.scan.mesh),
            **dict.fromkeys(("sam_iou", "sam_stability", "sam_nms"), runs_sam),
        }
        for form in (self.main, self.other):
            for name, widget in [*form.editors.items(), *form.sliders.items()]:
                widget.setEnabled(applies.get(name, True))
