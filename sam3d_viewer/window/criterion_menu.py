"""The Criterion menu."""

from PySide6.QtWidgets import QMenu, QWidget

from sam3d.criteria import BUILT_IN
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.criterion_file import ask_criterion_file
from sam3d_viewer.window.actions import Actions


def fill_criterion_menu(
    menu: QMenu, commands: Actions, document: Document, window: QWidget
) -> None:
    model = document.criterion
    commands.add_choice(menu, BUILT_IN, lambda: str(document.inputs.params.criterion), model.choose)
    menu.addSeparator()
    commands.add(
        menu,
        "From a &Python file…",
        lambda: ask_criterion_file(window, model.choose_file, document.workers.failed.emit),
        "Ctrl+Shift+P",
    )
    commands.add(menu, "&Reload the criterion", model.reload, "F5", enabled=lambda: model.followed)
    model.changed.connect(commands.update)
