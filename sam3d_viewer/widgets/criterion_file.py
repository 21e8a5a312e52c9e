"""Asking for a Python file, and for one of its functions."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from sam3d.criteria import CriterionError, function_names


def ask_criterion_file(
    parent: QWidget, then: Callable[[Path, str], object], fail: Callable[[Exception], object]
) -> None:
    """A file with a single function needs no second question. Nothing is run here."""
    title = "Choose a Python file to run as the criterion"
    if not (name := QFileDialog.getOpenFileName(parent, title, filter="Python (*.py)")[0]):
        return
    try:
        if not (functions := function_names(path := Path(name))):
            raise CriterionError(f"{path} defines no function. Add one that takes the pairs.")
    except CriterionError as error:
        fail(error)
        return
    if len(functions) == 1:
        then(path, functions[0])
        return
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Criterion")
    dialog.setLabelText("The function to run")
    dialog.setComboBoxItems(functions)
    dialog.textValueSelected.connect(lambda function: then(path, function))
    dialog.open()
