"""Stepping through the tree: the level, the node within it, and the step within a merge."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QWidget
from superqt import QElidingLabel

from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.selection import STEPS
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import (
    Choices,
    column,
    icon,
    label,
    row,
    slider,
    tool_button,
    tooltip,
)

_PLAY_MS = 800
_STEP_TIPS = {
    "apart": "The left and the right cloud as they enter the merge",
    "overlaid": "Both clouds in one picture",
    "matched": "The points that have a match in the other cloud",
    "pass-1": "After the right cloud's masks chose their partners",
    "pass-2": "After the left cloud's masks chose theirs",
    "pooled": "The result",
}


class LevelBar(QWidget):
    """The controls under the 3D view, for the level, the node and the step of a merge."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._player = QTimer(self, interval=_PLAY_MS)
        self._player.timeout.connect(self._advance)
        self.play = tool_button("play", "Play the levels (Space)", self.toggle_play)
        self.level = slider(0, 0, "Level (Up and Down)")
        self.level.valueChanged.connect(lambda level: navigation.go_to_level(document, level))
        self.node = slider(0, 0, "Node (Left and Right)")
        self.node.valueChanged.connect(lambda node: navigation.go_to_node(document, node))
        self.whole = QCheckBox("Whole level")
        self.whole.setToolTip(tooltip("Show every node of the level, or one against the scene (W)"))
        self.whole.toggled.connect(lambda on: document.display.update(whole_level=on))
        self.description = QElidingLabel()
        self.description.setTextFormat(Qt.TextFormat.PlainText)
        self.steps = Choices({str(step): title for step, title in STEPS.items()})
        self.steps.setStyleSheet("QToolButton { padding-left: 1px; padding-right: 1px }")
        self.steps.chosen.connect(lambda step: document.selection.update(step=step))
        for step, made in self.steps.buttons.items():
            made.setToolTip(tooltip(_STEP_TIPS[step]))
        titles = label("Level", wrap=False), label("Node", wrap=False)
        sliders = row(self.play, titles[0], (self.level, 1), titles[1], (self.node, 1), self.whole)
        self.setLayout(column(sliders, row((self.description, 1), self.steps)))
        document.results.changed.connect(self._on_site_changed)
        document.selection.site_changed.connect(self._on_site_changed)
        document.selection.step_changed.connect(self._on_step_changed)
        document.display.whole_level_changed.connect(self._on_whole_level_changed)
        self._on_site_changed()
        self._on_whole_level_changed()

    def toggle_play(self) -> None:
        self._set_playing(not self._player.isActive() and self._document.snapshot is not None)
        if self._player.isActive() and self._document.selection.current.level is None:
            self._document.selection.update(level=0, step="pooled")

    def _set_playing(self, playing: bool) -> None:
        self._player.start() if playing else self._player.stop()
        self.play.setIcon(icon("pause" if playing else "play"))

    def _advance(self) -> None:
        navigation.step_level(self._document, 1)
        if self._document.selection.current.level is None:
            self._set_playing(False)

    def _on_site_changed(self) -> None:
        snapshot = self._document.snapshot
        self.setEnabled(snapshot is not None)
        if not snapshot:
            self.description.setText("")
            return
        levels, site = snapshot.result.tree.levels, snapshot.site
        with QSignalBlocker(self.level), QSignalBlocker(self.node):
            self.level.setMaximum(len(levels))
            self.level.setValue(site.level if site else len(levels))
            self.node.setMaximum(len(levels[site.level]) - 1 if site else 0)
            self.node.setValue(site.position if site else 0)
        self.node.setEnabled(self.node.maximum() > 0)
        self.description.setText(_describe(snapshot))
        self.steps.setEnabled(snapshot.merge_site is not None)
        self._on_step_changed()

    def _on_step_changed(self) -> None:
        if snapshot := self._document.snapshot:
            step = snapshot.selection.step if snapshot.merge_site else "pooled"
            self.steps.buttons[step].setChecked(True)

    def _on_whole_level_changed(self) -> None:
        with QSignalBlocker(self.whole):
            self.whole.setChecked(self._document.display.current.whole_level)


def _describe(snapshot: Snapshot) -> str:
    result, site = snapshot.result, snapshot.site
    if not site:
        vertices = f"{len(result.points):,} vertices"
        return f"Scene, with {result.stage.kind.phrase}" if result.stage else f"Scene, {vertices}"
    span = result.masks.brief(result.tree.span(snapshot.explainer.node(site)))
    return f"Level {site.level} of {len(result.tree.levels) - 1}, node {site.position}: {span}"
