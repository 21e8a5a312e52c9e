"""Edit mode in the window: its menu, its context menu, and the layout that it has."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QCursor, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from sam3d.common.arrays import UNLABELLED
from sam3d_viewer.panels.edit_bar import EditBar
from sam3d_viewer.panels.view import ViewPanel
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.editing import commands, selecting
from sam3d_viewer.state.editing.draft import TOOLS, UNITS, EditStep, Tool
from sam3d_viewer.widgets.basics import icon
from sam3d_viewer.window.actions import Actions
from sam3d_viewer.window.docks import Docks

_PANELS = {"Instances": 0.5, "Frame": 0.42}
"""The panels of Edit mode, with their shares of the window's height."""
_TOOL_KEYS: dict[Tool, str] = {"click": "Shift+C", "brush": "Shift+B", "lasso": "Shift+L"}
_TOOL_ICONS: dict[Tool, str] = {"click": "cursor-default-click", "brush": "brush", "lasso": "lasso"}
_LOCAL_KEYS = ("Make an instance", "Unlabel", "Give to its neighbours")
"""Fields and buttons have their own use for the keys of these."""


class EditMode(QObject):
    """Fills the Instances menu, and rearranges the window while Edit mode is on."""

    def __init__(
        self,
        menu: QMenu,
        actions: Actions,
        document: Document,
        docks: Docks,
        view: ViewPanel,
        levels: QWidget,
    ) -> None:
        super().__init__(menu)
        self._editing, self._actions = document.editing, actions
        self._docks, self._view, self._levels = docks, view, levels
        self._fill(menu, document)
        self.bar = EditBar(document, actions.named)
        self.bar.hide()
        self.bar.finished_naming.connect(view.canvas.setFocus)
        self.context_menu = QMenu(view)
        for name in _LOCAL_KEYS:
            actions.named[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            for widget in (view, *(docks.panels[title] for title in _PANELS)):
                widget.addAction(actions.named[name])
        actions.named["Make an instance"].setShortcuts([*map(QKeySequence, ("Return", "Enter"))])
        self._editing.mode_changed.connect(self._on_mode_changed)
        self._editing.menu_requested.connect(self._show_context_menu)

    def _fill(self, menu: QMenu, document: Document) -> None:
        editing, actions = self._editing, self._actions

        def add(text: str, run: Callable[[], object], keys: str, symbol: str = "") -> QAction:
            return actions.add(menu, text, run, keys, symbol, lambda: editing.is_on)

        def add_entering(text: str, run: Callable[[], object], keys: str, symbol: str = "") -> None:
            """These turn Edit mode on."""

            def entered() -> None:
                editing.set_on(True)
                run()

            actions.add(menu, text, entered, keys, symbol, lambda: document.snapshot)

        def queue(command: Callable[..., EditStep], *arguments: object) -> Callable[[], None]:
            return partial(editing.run, command, *arguments)

        def switch(text: str, keys: str, name: str) -> None:
            def is_set() -> bool:
                return bool(getattr(editing.tools, name))

            def toggle() -> None:
                editing.set_tools(**{name: not is_set()})

            actions.add(menu, text, toggle, keys, enabled=lambda: editing.is_on, checked=is_set)

        def toggle_mode() -> None:
            editing.set_on(not editing.is_on)

        has_result, is_on = (lambda: document.snapshot), (lambda: editing.is_on)
        mode = actions.add(menu, "&Edit mode", toggle_mode, "Shift+E", "pencil", has_result, is_on)
        mode.setIconText("Edit")
        self._add_tools(menu)
        menu.addSeparator()
        add("&Grow the selection", queue(selecting.resize, 1), "G")
        add("&Shrink the selection", queue(selecting.resize, -1), "S")
        add("Select all that is unchecked", queue(selecting.unchecked), "Shift+A")
        following = partial(queue, selecting.next_unchecked)
        add_entering("&Next unchecked instance", following(1), "N", "skip-next-outline")
        add_entering("Previous unchecked instance", following(-1), "Shift+N")
        menu.addSeparator()
        add("&Make an instance", queue(commands.make_instance), "Return", "shape-square-plus")
        add(
            "&Add to an instance…",
            partial(editing.set_tools, wants_target=True),
            "A",
            "vector-union",
        )
        add("Me&rge", queue(commands.merge), "J", "call-merge")
        add("&Unlabel", queue(commands.unlabel), "Del", "eraser")
        add("Give to its neighbours", queue(commands.dissolve), "Shift+Del")
        add("Clear the &dust", queue(commands.clear_dust), "D", "broom")
        menu.addSeparator()
        add_entering("Name…", lambda: self.bar.start_naming(), "F2")
        add("Mark as &checked, or unmark", queue(commands.toggle_checked), "X")
        add("Accept and go on", queue(commands.accept), "Y", "check-bold").setIconText("Accept")
        add("Accept the suggested names", queue(commands.accept_names), "Shift+Y")
        menu.addSeparator()
        switch("&Hide checked instances", "U", "hides_checked")
        switch("&Protect checked instances", "Shift+U", "protects_checked")
        switch("Strokes reach hidden surface", "Shift+T", "reaches_hidden")

    def _add_tools(self, menu: QMenu) -> None:
        editing, actions = self._editing, self._actions
        actions.add_choice(
            menu.addMenu("&Tool"),
            TOOLS,
            lambda: editing.tools.tool,
            lambda tool: editing.set_tools(tool=tool, wants_target=False),
            _TOOL_KEYS,
            lambda _: editing.is_on,
        )
        for tool, symbol in _TOOL_ICONS.items():
            actions.named[TOOLS[tool]].setIcon(icon(symbol))
            actions.named[TOOLS[tool]].setIconVisibleInMenu(False)
        actions.add_choice(
            menu.addMenu("Strokes take &wholeBrush and lasso"),
            {unit: f"On {unit}" for unit in UNITS},
            lambda: editing.tools.unit,
            lambda unit: editing.set_tools(unit=unit),
            {unit: f"Shift+{unit[0].upper()}" for unit in UNITS},
            lambda _: editing.is_on,
        )

    def _on_mode_changed(self) -> None:
        is_on = self._editing.is_on
        self._levels.setVisible(not is_on)
        self.bar.setVisible(is_on)
        self._docks.show_only(_PANELS if is_on else None)
        if is_on:
            self._view.canvas.setFocus()

    def _show_context_menu(self, over: int) -> None:
        editing, menu, summary = self._editing, self.context_menu, self._editing.summary
        menu.clear()
        is_selected = summary.is_whole and over in summary.instances
        if over != UNLABELLED and not is_selected:
            add_to = partial(editing.run, commands.add_to, over)
            menu.addAction(f"Add the selection to instance {over}", add_to)
            select = partial(editing.run, selecting.instances, [over])
            menu.addAction(f"Select instance {over} as it is", select)
            menu.addSeparator()
        is_any, is_several = bool(summary.size), len(summary.instances) > 1
        offered: Mapping[str, bool] = {
            "Accept and go on": is_any,
            "Name": is_any,
            "Mark as checked, or unmark": is_any,
            "Make an instance": is_any and not summary.is_whole,
            "Add to an instance": is_any,
            "Merge": is_several,
            "Accept the suggested names": is_several or not is_any,
            "Give to its neighbours": is_any,
            "Unlabel": is_any,
            "Hide the instance": len(summary.instances) == 1,
            "Next unchecked instance": not is_any,
            "Clear the dust": not is_any,
        }
        menu.addActions([self._actions.named[name] for name, fits in offered.items() if fits])
        menu.popup(QCursor.pos())
