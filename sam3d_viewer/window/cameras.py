"""The menu of a project's named cameras."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from sam3d_viewer.state.document import Document
from sam3d_viewer.state.project.bookmarks import unused_name
from sam3d_viewer.state.project.controller import ProjectController
from sam3d_viewer.widgets import prompts
from sam3d_viewer.window.actions import Actions

_WITH_KEYS = 9


def fill_camera_menu(
    window: QWidget, menu: QMenu, commands: Actions, document: Document, project: ProjectController
) -> None:
    bookmarks = project.bookmarks

    def save() -> None:
        viewpoint, name = project.viewpoint(), unused_name("Camera", bookmarks.cameras)
        prompts.ask_name(
            window, "Save the camera", name, lambda n: bookmarks.set_camera(n, viewpoint)
        )

    def list_cameras() -> None:
        for action in [*menu.actions()[fixed:], *deleting.actions()]:
            menu.removeAction(action)
            deleting.removeAction(action)
            action.deleteLater()  # One of them may be the very action that is running.
        for number, (name, viewpoint) in enumerate(bookmarks.cameras.items(), 1):
            title = name.replace("&", "&&")
            recall = menu.addAction(title, partial(document.view_requested.emit, viewpoint.camera))
            recall.setShortcut(f"Ctrl+{number}" if number <= _WITH_KEYS else "")
            deleting.addAction(title, partial(bookmarks.set_camera, name, None))
        deleting.setEnabled(bool(bookmarks.cameras))

    commands.add(menu, "&Save the camera…", save, "Ctrl+K", enabled=lambda: document.scan.workspace)
    deleting = menu.addMenu("&Delete")
    menu.addSeparator()
    fixed = len(menu.actions())
    bookmarks.changed.connect(list_cameras)
    bookmarks.replaced.connect(list_cameras)
    list_cameras()
