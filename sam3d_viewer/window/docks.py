"""Which panels the window has, and where they stand."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QScrollArea, QTabWidget, QWidget

from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.debugging.decisions import DecisionsPanel
from sam3d_viewer.panels.debugging.pins import PinsPanel
from sam3d_viewer.panels.debugging.suspects import SuspectsPanel
from sam3d_viewer.panels.debugging.why import WhyPanel
from sam3d_viewer.panels.frame import FramePanel
from sam3d_viewer.panels.instances import InstancesPanel
from sam3d_viewer.panels.scan import ScanPanel
from sam3d_viewer.panels.tree import TreePanel
from sam3d_viewer.panels.tuning.blame import BlamePanel
from sam3d_viewer.panels.tuning.compare import ComparePanel
from sam3d_viewer.panels.tuning.parameters import ParametersPanel
from sam3d_viewer.panels.tuning.score import ScorePanel
from sam3d_viewer.panels.tuning.sweep import SweepPanel
from sam3d_viewer.state.document import Document
from sam3d_viewer.viewport.widget.canvas import Canvas

_Area = Qt.DockWidgetArea
_STACKS = (
    (_Area.LeftDockWidgetArea, ("Scan",)),
    (_Area.LeftDockWidgetArea, ("Parameters", "Pins", "Compare")),
    (_Area.RightDockWidgetArea, ("Decisions", "Instances", "Why", "Suspects", "Score", "Blame")),
    (_Area.RightDockWidgetArea, ("Frame",)),
    (_Area.BottomDockWidgetArea, ("Merge tree", "Sweep")),
)
_TALL_PANELS = {"Sweep": 0.33, "Compare": 0.68}
"""Panels that need this share of the window's height, which is more than their stack has."""
_SCROLLED = ("Scan", "Parameters")


def make_panels(document: Document, canvas: Canvas) -> dict[str, QWidget]:
    return {
        "Decisions": DecisionsPanel(document),
        "Instances": InstancesPanel(document),
        "Why": WhyPanel(document),
        "Suspects": SuspectsPanel(document),
        "Score": ScorePanel(document, canvas),
        "Parameters": ParametersPanel(document),
        "Pins": PinsPanel(document),
        "Compare": ComparePanel(document),
        "Merge tree": TreePanel(document),
        "Sweep": SweepPanel(document, canvas),
        "Scan": ScanPanel(document),
        "Frame": FramePanel(document),
        "Blame": BlamePanel(document),
    }


class Docks:
    """The panels' dock widgets, by title, and their default layout."""

    def __init__(self, window: QMainWindow, panels: Mapping[str, QWidget]) -> None:
        self._window, self.panels = window, panels
        self._docks = {title: self._dock(title, panel) for title, panel in panels.items()}
        window.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setAnimated(False)
        self._usual_layout: QByteArray | None = None
        self._heights_before: dict[str, int] = {}
        for title in _TALL_PANELS:
            self._docks[title].visibilityChanged.connect(
                partial(self._make_room, title), Qt.ConnectionType.QueuedConnection
            )
        self._is_why_up = False
        self._docks["Why"].visibilityChanged.connect(
            self._on_why_shown, Qt.ConnectionType.QueuedConnection
        )

    @property
    def titles(self) -> list[str]:
        return list(self._docks)

    def bring_up(self, title: str) -> None:
        self._docks[title].show()
        self._docks[title].raise_()

    def show_only(self, shares: Mapping[str, float] | None) -> None:
        """Leave only these panels, at their shares of the height. None brings the others back."""
        window, docks = self._window, self._docks
        if self._usual_layout:
            window.restoreState(self._usual_layout)
        self._usual_layout = window.saveState() if shares else None
        if shares:
            for title, dock in docks.items():
                dock.setVisible(title in shares)
            heights = [int(share * window.height()) for share in shares.values()]
            window.resizeDocks([docks[title] for title in shares], heights, Qt.Orientation.Vertical)

    def reset(self) -> None:
        window, docks = self._window, self._docks
        for dock in docks.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        for area, titles in _STACKS:
            stack = [docks[title] for title in titles]
            for dock in stack:
                window.addDockWidget(area, dock)
                if dock is not stack[0]:
                    window.tabifyDockWidget(stack[0], dock)
                dock.show()
            stack[0].raise_()
        width, height, em = window.width(), window.height(), window.fontMetrics().height()
        widths = {
            "Parameters": max(19.5 * em, 0.16 * width),
            "Decisions": max(32.5 * em, 0.28 * width),
        }
        heights = {
            "Scan": 0.35 * height,
            "Parameters": 0.46 * height,
            "Decisions": 0.5 * height,
            "Frame": 0.32 * height,
            "Merge tree": 0.17 * height,
        }
        for sizes, axis in (
            (widths, Qt.Orientation.Horizontal),
            (heights, Qt.Orientation.Vertical),
        ):
            window.resizeDocks([docks[title] for title in sizes], [*map(int, sizes.values())], axis)

    def _on_why_shown(self, is_up: bool) -> None:
        """Why shows photos of its own, so it takes the Frame panel's room if that adjoins it."""
        why, frame, area = self._docks["Why"], self._docks["Frame"], self._window.dockWidgetArea
        is_apart = why.isFloating() or frame.isFloating() or area(why) != area(frame)
        is_stacked = frame in self._window.tabifiedDockWidgets(why)
        if is_up != self._is_why_up and not (is_up and (is_apart or is_stacked)):
            self._is_why_up = is_up
            frame.setVisible(not is_up)

    def _make_room(self, title: str, is_up: bool) -> None:
        dock = self._docks[title]
        if is_up:
            self._heights_before.setdefault(title, dock.height())
            height = max(dock.height(), int(_TALL_PANELS[title] * self._window.height()))
        else:
            height = self._heights_before.pop(title, 0)
        if height:
            window = self._window
            stack, area = [dock, *window.tabifiedDockWidgets(dock)], window.dockWidgetArea(dock)
            heights = dict.fromkeys(stack, height)
            for other in self._docks.values():  # the docks above or below shrink to make room
                if other not in stack and window.dockWidgetArea(other) == area:
                    heights[other] = max(other.height() + dock.height() - height, 1)
            window.resizeDocks(list(heights), list(heights.values()), Qt.Orientation.Vertical)

    def _dock(self, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self._window)
        dock.setObjectName(title)
        if isinstance(panel, ResultPanel):
            dock.visibilityChanged.connect(panel.set_exposed)
        if title in _SCROLLED:
            scroll = QScrollArea(widgetResizable=True)
            scroll.setWidget(panel)
            panel = scroll
        dock.setWidget(panel)
        if any(title in titles and len(titles) > 1 for _, titles in _STACKS):
            dock.setTitleBarWidget(QWidget())  # its tab names it
        return dock
