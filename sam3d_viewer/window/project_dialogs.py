"""The project controller's questions, as dialogs."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from sam3d.project import SUFFIX
from sam3d_viewer.widgets import prompts
from sam3d_viewer.window.banners import Banner


class ProjectDialogs:
    """The window's `ProjectPrompts`."""

    def __init__(self, window: QWidget, banner: Banner) -> None:
        self._window, self._banner = window, banner

    def ask(self, text: str, answers: Mapping[str, Callable[[], object]]) -> None:
        prompts.ask(self._window, text, answers)

    def ask_save_path(self, suggested: Path, then: Callable[[Path], object]) -> None:
        kinds = {SUFFIX: "SAM3D project"}
        prompts.ask_file(self._window, "Save the project", suggested, kinds, then)

    def ask_location(self, name: str, start: Path | None, is_file: bool) -> Path | None:
        title, folder = f"Locate {name}", str(start or "")
        if is_file:
            found = QFileDialog.getOpenFileName(self._window, title, folder)[0]
        else:
            found = QFileDialog.getExistingDirectory(self._window, title, folder)
        return Path(found) if found else None

    def offer(self, text: str, action: str, run: Callable[[], object]) -> None:
        self._banner.show_message(text, action, run)
