"""The toolbar: the commonest actions, the colour mode, the point size and the height cut."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QComboBox, QToolBar, QToolButton

from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.coloring import is_available
from sam3d_viewer.state.selection import COLOR_MODES
from sam3d_viewer.state.workspace import ExplainedResult
from sam3d_viewer.widgets.basics import label, slider
from sam3d_viewer.widgets.wheel import require_focus_for_wheel
from sam3d_viewer.window.actions import Actions

_CUT_STEPS = 200
_SAMPLE = 5000
_GROUPS = (
    ("Open a scan", "Save the project"),
    ("Edit mode", "Undo", "Redo"),
    ("Fit", "Top view", "Fly to the selection"),
    ("Draw the mesh", "Hide surfaces that face away"),
)
_LAST_GROUP = ("Copy as command", "Make a figure")


class ToolBar(QToolBar):
    """The toolbar: the commonest actions, the colour mode, the point size and the height cut."""

    def __init__(self, document: Document, actions: Actions) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(20, 20))
        self.setObjectName("toolbar")
        self._document = document
        self._heights_m = 0.0, 1.0
        self.toggleViewAction().setVisible(False)
        for group in _GROUPS:
            self.addActions([actions.named[name] for name in group if name in actions.named])
            self.addSeparator()
        if isinstance(switch := self.widgetForAction(actions.named["Edit mode"]), QToolButton):
            switch.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.color = QComboBox()
        self.color.addItems(list(COLOR_MODES.values()))
        self.color.activated.connect(
            lambda i: document.display.update(color_mode=list(COLOR_MODES)[i])
        )
        self.point_size = slider(2, 30, "The size of points", 2)
        self.point_size.valueChanged.connect(
            lambda size: document.display.restyle(point_size=size / 10)
        )
        self.cut = slider(0, _CUT_STEPS, "Hide everything above a height", 20)
        self.cut.valueChanged.connect(self._on_cut)
        for title, widget in (
            ("Colour", self.color),
            ("Points", self.point_size),
            ("Cut", self.cut),
        ):
            self.addWidget(label(f"  {title} ", "hint", wrap=False))
            self.addWidget(widget)
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the keys stay with the view
            require_focus_for_wheel(widget)
            widget.setFixedWidth(8 * self.fontMetrics().height())
        self.addSeparator()
        self.addActions([actions.named[name] for name in _LAST_GROUP if name in actions.named])
        document.results.changed.connect(self._on_results_changed)
        document.selection.level_changed.connect(self._enable_point_size)
        document.display.color_mode_changed.connect(self._on_color_mode_changed)
        document.display.style_changed.connect(self._on_style_changed)
        self._on_results_changed()

    def _on_cut(self, step: int) -> None:
        height_m = float(np.interp(step, (0, _CUT_STEPS), self._heights_m))
        self._document.display.restyle(cut=None if step == _CUT_STEPS else height_m)

    def _on_results_changed(self) -> None:
        self._on_color_mode_changed()
        self._on_style_changed()

    def _on_color_mode_changed(self) -> None:
        snapshot, items = self._document.snapshot, self.color.model()
        assert isinstance(items, QStandardItemModel)
        for place, mode in enumerate(COLOR_MODES):
            usable = snapshot is not None and is_available(mode, snapshot.result)
            items.item(place).setEnabled(usable)
            if mode == self._document.display.current.color_mode:
                self.color.setCurrentIndex(place if usable else 0)

    def _enable_point_size(self) -> None:
        """It has no effect on a mesh."""
        snapshot = self._document.snapshot
        as_mesh = snapshot and not snapshot.site and snapshot.display.style.mesh
        has_faces = snapshot and len(snapshot.result.scene.surface.faces)
        self.point_size.setEnabled(not (as_mesh and has_faces))

    def _on_style_changed(self) -> None:
        shown, style = self._document.results.shown, self._document.display.current.style
        self._enable_point_size()
        if shown:
            points = (shown.result if isinstance(shown, ExplainedResult) else shown.geometry).points
            if len(heights := points[:: len(points) // _SAMPLE + 1] @ style.up):
                self._heights_m = heights.min(), heights.max()
        top = self._heights_m[1] if style.cut is None else style.cut
        with QSignalBlocker(self.point_size), QSignalBlocker(self.cut):
            self.point_size.setValue(round(style.point_size * 10))
            self.cut.setValue(round(np.interp(top, self._heights_m, (0, _CUT_STEPS))))
