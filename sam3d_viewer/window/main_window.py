"""The main window."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow

from sam3d.common.storage import resource
from sam3d.errors import Sam3dError
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.levels import LevelBar
from sam3d_viewer.panels.view import ViewPanel
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.project.controller import ProjectController
from sam3d_viewer.state.project.recipe_parts import Viewpoint
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.widgets.basics import SPACING, boxed, column
from sam3d_viewer.window import menus
from sam3d_viewer.window.actions import Actions
from sam3d_viewer.window.appearance import Appearance
from sam3d_viewer.window.banners import Banner, MisreadBanner
from sam3d_viewer.window.docks import Docks, make_panels
from sam3d_viewer.window.editing import EditMode
from sam3d_viewer.window.files import FileMenu
from sam3d_viewer.window.names import NamesMenu
from sam3d_viewer.window.preferences import config_folder, preferences
from sam3d_viewer.window.project_dialogs import ProjectDialogs
from sam3d_viewer.window.status import StatusBar
from sam3d_viewer.window.toolbar import ToolBar
from sam3d_viewer.window.turning import CameraTurner

_LAYOUT_VERSION = 1
_LAPTOP = QSize(1366, 768)


class MainWindow(QMainWindow):
    """The viewer's window: the 3D view, the panels and the menus of one document."""

    def __init__(self, document: Document, renderer: RendererProcess | None = None) -> None:
        super().__init__()
        self.setWindowTitle("SAM3D Viewer")
        self.setAcceptDrops(True)
        self.document = document
        self.appearance = Appearance(document)
        self.setWindowIcon(QIcon(str(resource("icon.svg"))))

        self.banner = Banner()
        self.misread = MisreadBanner(document)
        self.view = ViewPanel(document, renderer)
        CameraTurner(document, self.view.canvas)
        self.levels = LevelBar(document)
        bars = column(self.levels, margin=SPACING)
        centre = column(self.banner, self.misread, (self.view, 1), bars)
        centre.setSpacing(0)
        self.setCentralWidget(boxed(centre))
        self.panels = make_panels(document, self.view.canvas)
        self.docks = Docks(self, self.panels)
        self.status = StatusBar(document)
        self.setStatusBar(self.status)

        self.project = ProjectController(
            document,
            ProjectDialogs(self, self.banner),
            self._viewpoint,
            config_folder() / "autosave",
            self,
        )

        self.commands = commands = Actions(
            document.scan.opened,
            document.scan.checked,
            document.scan.opening_changed,
            document.inputs.edited,
            document.results.changed,
            document.results.masking_started,
            document.results.stopped,
            document.selection.changed,
            document.display.changed,
            document.editing.mode_changed,
            document.editing.tools_changed,
            document.editing.draft_changed,
        )
        add_menu, shared = self.menuBar().addMenu, (commands, document, self.docks)
        self.files = FileMenu(self, add_menu("&File"), commands, document, self.project)
        menus.fill_edit_menu(add_menu("&Edit"), *shared, self.status, self.project)
        menus.fill_view_menu(add_menu("&View"), *shared, self.view, self.appearance)
        menus.fill_tree_menu(add_menu("&Tree"), *shared, self.view, self.levels)
        self.edit_mode = EditMode(add_menu("&Instances"), *shared, self.view, self.levels)
        bars.addWidget(self.edit_mode.bar)
        self.names = NamesMenu(self, add_menu("&Names"), commands, document, self.view)
        menus.fill_help_menu(add_menu("&Help"), commands, self)
        self.toolbar = ToolBar(document, commands)
        self.toolbar.addSeparator()
        self.toolbar.addWidget(self.names.search)
        self.addToolBar(self.toolbar)

        document.workers.failed.connect(self._on_failed)
        document.notified.connect(self.banner.show_message)
        document.scan.opened.connect(self.banner.hide)
        document.criterion.fixed.connect(self.banner.withdraw)
        document.panel_requested.connect(self.docks.bring_up)
        document.selection.picks_changed.connect(self._on_picks_changed)
        self.project.changed.connect(self._on_project_changed)
        tell = self.status.showMessage
        self.project.saved.connect(lambda path: tell(f"Saved {path}", 4000))
        self.project.autosave_failed.connect(lambda reason: tell(f"No autosave. {reason}", 8000))
        document.editing.told.connect(lambda text: tell(text, 5000))
        self.view.canvas.message.connect(lambda text: tell(text, 2500))
        self.appearance.backend_changed.connect(self.view.canvas.set_backend)
        if self.appearance.backend != "auto":
            self.view.canvas.set_backend(self.appearance.backend)
        self._restore_layout()
        self.view.canvas.setFocus()

    @property
    def is_settled(self) -> bool:
        """Whether all work is done, and the view and the panels show its result."""
        panels = [panel for panel in self.panels.values() if isinstance(panel, ResultPanel)]
        drawn = self.view.canvas.is_idle or bool(self.view.canvas.failure)
        return self.document.workers.is_idle and drawn and all(p.is_current for p in panels)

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
        self.document.editing.set_on(False)  # the layout that is kept is the usual one
        stored = preferences()
        stored.setValue("geometry", self.saveGeometry())
        stored.setValue("layout", self.saveState(_LAYOUT_VERSION))
        self.hide()
        self.document.close()
        self.view.canvas.shutdown()

    def _on_failed(self, error: Exception) -> None:
        expected = isinstance(error, Sam3dError)
        self.banner.show_message(str(error) if expected else f"Something went wrong: {error!r}")

    def _on_picks_changed(self) -> None:
        """Two points bring up Why, and a clicked instance brings up Instances."""
        selection = self.document.selection.current
        if len(selection.picks) == 2:
            self.docks.bring_up("Why")
        elif selection.instance:
            self.docks.bring_up("Instances")

    def _on_project_changed(self) -> None:
        workspace, name = self.document.scan.workspace, self.project.name.replace("[*]", "[*][*]")
        kind = " (synthetic)" if workspace and workspace.is_synthetic else ""
        self.setWindowTitle(f"{name}[*]{kind} – SAM3D Viewer")
        self.setWindowModified(self.project.is_modified)

    def _viewpoint(self) -> Viewpoint:
        area = self.view.canvas.pane_area(0)
        aspect = min(max(area.width() / max(area.height(), 1), 0.25), 4)
        return Viewpoint(camera=self.view.canvas.camera, aspect=aspect)

    def _restore_layout(self) -> None:
        """Arrange the window as it was last closed, or else to suit the screen."""
        stored = preferences()
        screen = self.screen().availableSize()
        self.resize(screen.boundedTo((screen * 0.85).expandedTo(_LAPTOP)))
        if screen.height() <= _LAPTOP.height():
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.docks.reset()
        geometry, layout = stored.value("geometry"), stored.value("layout")
        if isinstance(geometry, QByteArray) and isinstance(layout, QByteArray):
            self.restoreGeometry(geometry)
            self.restoreState(layout, _LAYOUT_VERSION)
