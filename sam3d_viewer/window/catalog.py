"""The panels that the window has, by title."""

from PySide6.QtWidgets import QWidget

from sam3d_viewer.panels.debugging.decisions import DecisionsPanel
from sam3d_viewer.panels.debugging.pins import PinsPanel
from sam3d_viewer.panels.debugging.suspects import SuspectsPanel
from sam3d_viewer.panels.debugging.why import WhyPanel
from sam3d_viewer.panels.frame import FramePanel
from sam3d_viewer.panels.instances import InstancesPanel
from sam3d_viewer.panels.scan import ScanPanel
from sam3d_viewer.panels.tree import TreePanel
from sam3d_viewer.panels.tuning.compare import ComparePanel
from sam3d_viewer.panels.tuning.parameters import ParametersPanel
from sam3d_viewer.panels.tuning.score import ScorePanel
from sam3d_viewer.panels.tuning.sweep import SweepPanel
from sam3d_viewer.state.document import Document
from sam3d_viewer.viewport.widget.canvas import Canvas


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
    }
