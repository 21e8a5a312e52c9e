"""Questions that block the window's input but never its event loop."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from sam3d.scans.layouts import SCAN_SUFFIXES

LABEL_FILES = "Labels (*.npy *.npz *.txt *.ply *.json *.pth *.pt instances.csv);;All files (*)"
SCENE_FILES = f"Projects, scans, meshes and clouds (*.json *{' *'.join(SCAN_SUFFIXES)} coord.npy)"
_Role = QMessageBox.ButtonRole


def ask(parent: QWidget, text: str, answers: Mapping[str, Callable[[], object]]) -> QMessageBox:
    """Three answers: the default, the one that loses something, and the one that Esc gives."""
    box = QMessageBox(QMessageBox.Icon.Question, "SAM3D Viewer", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = (_Role.AcceptRole, _Role.DestructiveRole, _Role.RejectRole)
    buttons = [box.addButton(title, role) for title, role in zip(answers, roles, strict=True)]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])

    def on_finished() -> None:
        chosen = box.clickedButton() or buttons[-1]
        box.deleteLater()
        answers[chosen.text()]()

    box.finished.connect(on_finished)
    box.open()
    return box


def ask_name(parent: QWidget, title: str, name: str, then: Callable[[str], object]) -> None:
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLabelText("Name")
    dialog.setTextValue(name)
    dialog.textValueSelected.connect(lambda text: text.strip() and then(text.strip()))
    dialog.resize(24 * dialog.fontMetrics().height(), dialog.sizeHint().height())
    dialog.open()


def ask_file(
    parent: QWidget,
    title: str,
    suggested: Path,
    kinds: Mapping[str, str],
    then: Callable[[Path], object],
) -> None:
    """A file to write. `kinds` names each suffix, and a name without one gets the chosen kind's."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    first = next(text for text, suffix in filters.items() if suggested.name.endswith(suffix))
    text, kind = QFileDialog.getSaveFileName(
        parent, title, str(suggested), ";;".join(filters), first
    )
    if not text:
        return
    if text.lower().endswith(tuple(suffix[suffix.rfind(".") :] for suffix in kinds)):
        then(Path(text))
    elif not (path := Path(text + filters.get(kind, filters[first]))).exists():
        then(path)
    else:  # The file dialog did not see this name, so it has not asked.
        answers = {
            "Another name…": lambda: ask_file(parent, title, path, kinds, then),
            "Replace": lambda: then(path),
            "Cancel": lambda: None,
        }
        ask(parent, f"{path.name} exists. Replace it?", answers)
