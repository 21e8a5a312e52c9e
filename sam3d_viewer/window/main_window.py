"""The window."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow

from sam3d.common.storage import resource
from sam3d.errors import Sam3dError
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.levels import LevelBar
from sam3d_viewer.panels.view import ViewPanel
from sam3d_viewer.state.document import Document, OpenRequest
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.widgets.basics import SPACING, boxed, column
from sam3d_viewer.window import menus
from sam3d_viewer.window.actions import Actions
from sam3d_viewer.window.banner import Banner
from sam3d_viewer.window.catalog import make_panels
from sam3d_viewer.window.docks import Docks
from sam3d_viewer.window.files import Files
from sam3d_viewer.window.misread_banner import MisreadBanner
from sam3d_viewer.window.preferences import preferences
from sam3d_viewer.window.status import StatusBar
from sam3d_viewer.window.theme import apply_theme
from sam3d_viewer.window.toolbar import ToolBar

_LAYOUT_VERSION = 1
_LAPTOP = QSize(1366, 768)


class MainWindow(QMainWindow):
    def __init__(self, document: Document, renderer: RendererProcess | None = None) -> None:
        super().__init__()
        self.setWindowTitle("SAM3D Viewer")
        self.setAcceptDrops(True)
        self.document = document
        stored = preferences()
        self.theme, self.backend = str(stored.value("theme", "system")), "auto"
        document.restyle(background=apply_theme(self.theme))
        self.setWindowIcon(QIcon(str(resource("icon.svg"))))

        self.banner = Banner()
        self.misread = MisreadBanner(document)
        self.view = ViewPanel(document, renderer)
        self.levels = LevelBar(document)
        centre = column(
            self.banner, self.misread, (self.view, 1), column(self.levels, margin=SPACING)
        )
        centre.setSpacing(0)
        self.setCentralWidget(boxed(centre))
        self.panels = make_panels(document, self.view.canvas)
        self.docks = Docks(self, self.panels)
        self.status = StatusBar(document)
        self.setStatusBar(self.status)

        self.commands = Actions(document.changed, document.edited, document.checked)
        bar = self.menuBar()
        self.files = Files(self, bar.addMenu("&File"))
        menus.fill_edit_menu(self, bar.addMenu("&Edit"))
        menus.fill_view_menu(self, bar.addMenu("&View"))
        menus.fill_tree_menu(self, bar.addMenu("&Tree"))
        menus.fill_help_menu(self, bar.addMenu("&Help"))
        self.toolbar = ToolBar(document, self.commands)
        self.addToolBar(self.toolbar)

        self._picks = document.selection.picks
        document.workers.failed.connect(self._on_failed)
        document.noticed.connect(self.banner.say)
        document.opened.connect(self.banner.hide)
        document.changed.connect(self._on_changed)
        self.view.canvas.message.connect(lambda text: self.status.showMessage(text, 2500))
        if (backend := str(stored.value("backend"))) in ("cpu", "gpu"):
            self.set_backend(backend)
        screen = self.screen().availableSize()
        self.resize(screen.boundedTo((screen * 0.85).expandedTo(_LAPTOP)))
        if screen.height() <= _LAPTOP.height():
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.docks.reset()
        geometry, layout = stored.value("geometry"), stored.value("layout")
        if isinstance(geometry, QByteArray) and isinstance(layout, QByteArray):
            self.restoreGeometry(geometry)
            self.restoreState(layout, _LAYOUT_VERSION)
        self.view.canvas.setFocus()

    @property
    def is_settled(self) -> bool:
        """Whether all work is done, and the view and the panels show its outcome."""
        panels = [panel for panel in self.panels.values() if isinstance(panel, ResultPanel)]
        drawn = self.view.canvas.is_idle or bool(self.view.canvas.failure)
        return self.document.workers.is_idle and drawn and all(p.is_current for p in panels)

    def set_theme(self, name: str) -> None:
        self.theme = name
        preferences().setValue("theme", name)
        self.document.restyle(background=apply_theme(name))

    def set_backend(self, name: str) -> None:
        self.backend = name
        preferences().setValue("backend", name)
        self.view.canvas.set_backend(name)
        self.commands.update()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        url = next(url for url in event.mimeData().urls() if url.isLocalFile())
        self.files.open(OpenRequest(Path(url.toLocalFile())))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.may_close():
            event.ignore()
            return
        stored = preferences()
        stored.setValue("geometry", self.saveGeometry())
        stored.setValue("layout", self.saveState(_LAYOUT_VERSION))
        self.hide()
        self.document.close()
        self.view.canvas.shutdown()

    def _on_failed(self, error: Exception) -> None:
        expected = isinstance(error, Sam3dError)
        self.banner.say(str(error) if expected else f"Something went wrong: {error!r}")

    def _on_changed(self) -> None:
        """A second point is a question, and a newly clicked instance wants its details."""
        selection = self.document.selection
        if selection.picks != self._picks:
            self._picks = selection.picks
            if len(selection.picks) == 2:
                self.docks.bring_up("Why")
            elif selection.instance:
                self.docks.bring_up("Instances")
