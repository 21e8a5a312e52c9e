"""The menus, but for File."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMenu

from sam3d.common.settings import declared
from sam3d.params import Params
from sam3d.reproduce import run_command
from sam3d_viewer.state import navigation
from sam3d_viewer.state.panes.coloring import is_available
from sam3d_viewer.state.selection import COLOR_MODES
from sam3d_viewer.state.usage import window_usage
from sam3d_viewer.state.workspace import Preview
from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.window import help as help_dialogs
from sam3d_viewer.window.theme import THEMES

if TYPE_CHECKING:
    from sam3d_viewer.window.main_window import MainWindow

_UPS: dict[Vector | None, str] = {
    None: "From the cameras",
    (0, 0, 1): "+Z",
    (0, 0, -1): "−Z",
    (0, 1, 0): "+Y",
    (0, -1, 0): "−Y",
    (1, 0, 0): "+X",
    (-1, 0, 0): "−X",
}
_BACKENDS = {"auto": "Automatic", "gpu": "GPU (Vulkan)", "cpu": "CPU"}


def fill_edit_menu(window: "MainWindow", menu: QMenu) -> None:
    document, add = window.document, window.commands.add

    def switch(name: str, title: str, keys: str) -> None:
        window.commands.add_switch(
            menu, title, keys, name, lambda: document.params, document.set_params
        )

    def nudge(step: float) -> None:
        document.set_params(delta=min(max(round(document.params.delta + step, 6), 0), 100))

    def has_delta() -> bool:
        return "delta" not in window_usage(document).without_effect()

    def press(panel: str, button: str) -> None:
        window.docks.bring_up(panel)
        getattr(window.panels[panel], button).click()

    def copy_command() -> None:
        assert document.workspace
        scan = document.workspace.scan
        line = run_command(
            scan.path,
            scan.options,
            document.params,
            pins=document.pins,
            classes=document.display.classes,
        )
        QApplication.clipboard().setText(line)
        window.statusBar().showMessage("The command is on the clipboard.", 4000)

    add(menu, "&Undo", document.undo, "Ctrl+Z", "undo", lambda: document.edits.can_undo)
    add(menu, "&Redo", document.redo, "Ctrl+Shift+Z", "redo", lambda: document.edits.can_redo)
    menu.addSeparator()
    add(menu, "Raise δ", lambda: nudge(0.05), "]", enabled=has_delta)
    add(menu, "Lower δ", lambda: nudge(-0.05), "[", enabled=has_delta)
    titles = {setting.name: setting.shown.label for setting in declared(Params)}
    for name, stage in Params.stages().items():
        switch(name, titles[name], stage.shortcut)
    menu.addSeparator()
    add(
        menu,
        "Compute &masks",
        document.compute_masks,
        "Ctrl+Return",
        enabled=lambda: isinstance(document.shown, Preview) and not document.is_masking,
    )
    add(
        menu,
        "&Keep as A, to compare",
        lambda: press("Compare", "keep"),
        "K",
        enabled=lambda: document.snapshot,
    )
    add(
        menu,
        "Run the &sweep",
        lambda: press("Sweep", "run"),
        "Ctrl+R",
        enabled=lambda: document.snapshot,
    )
    add(menu, "Cancel the work in hand", document.workers.cancel, "Ctrl+.")
    add(
        menu,
        "Copy as &command",
        copy_command,
        "Ctrl+Shift+C",
        "console",
        lambda: document.workspace,
    )
    add(menu, "Clear the selection", lambda: navigation.clear_selection(document), "Esc")


def fill_view_menu(window: "MainWindow", menu: QMenu) -> None:
    document, view, commands = window.document, window.view, window.commands
    add = commands.add

    def style_switch(name: str, title: str, keys: str, symbol: str = "") -> None:
        commands.add_switch(
            menu, title, keys, name, lambda: document.display.style, document.restyle, symbol
        )

    def resize_points(factor: float) -> None:
        document.restyle(point_size=min(max(document.display.style.point_size * factor, 0.2), 3))

    def set_up(up: Vector | None) -> None:
        if document.workspace:
            document.restyle(up=up or document.workspace.up, cut=None)
            view.fit()

    def chosen_up() -> Vector | None:
        up = document.display.style.up
        return None if document.workspace and up == document.workspace.up else up

    add(menu, "&Fit", view.fit, "F", "fit-to-screen-outline")
    add(menu, "&Top view", view.canvas.top_view, "T", "floor-plan")
    add(
        menu,
        "Fly to the selection",
        view.fly_to_selection,
        "Z",
        "target",
        lambda: document.snapshot,
    )
    add(
        menu,
        "Look through the frame's camera",
        lambda: navigation.look_through_frame(document),
        "L",
        enabled=lambda: document.workspace,
    )
    commands.add_choice(menu.addMenu("&Up"), _UPS, chosen_up, set_up)
    menu.addSeparator()
    colors = menu.addMenu("&Colour by")
    commands.add_choice(
        colors,
        COLOR_MODES,
        lambda: document.display.color_mode,
        lambda mode: document.show(color_mode=mode),
        {mode: str(number) for number, mode in enumerate(COLOR_MODES, 1)},
        lambda mode: document.snapshot and is_available(mode, document.snapshot.result),
    )
    colors.addSeparator()
    add(
        colors,
        "Colour-blind-safe palette",
        lambda: document.show(
            swatches="colorblind" if document.display.swatches == "default" else "default"
        ),
        checked=lambda: document.display.swatches == "colorblind",
    )
    style_switch("mesh", "Draw the &mesh", "M", "vector-triangle")
    style_switch("hide_backfaces", "Hide surfaces that face &away", "B", "wall")
    style_switch("borders", "Draw &borders", "")
    add(menu, "Larger points", lambda: resize_points(1.25), "+")
    add(menu, "Smaller points", lambda: resize_points(0.8), "-")
    menu.addSeparator()
    themes = {name: name.capitalize() for name in THEMES}
    commands.add_choice(menu.addMenu("T&heme"), themes, lambda: window.theme, window.set_theme)
    commands.add_choice(
        menu.addMenu("&Renderer"), _BACKENDS, lambda: window.backend, window.set_backend
    )
    panels = menu.addMenu("&Panels")
    for number, title in enumerate(window.docks.titles, 1):
        keys = f"Alt+{number % 10}" if number <= 10 else ""
        add(panels, title, partial(window.docks.bring_up, title), keys)
    add(menu, "Reset the layout", window.docks.reset)


def fill_tree_menu(window: "MainWindow", menu: QMenu) -> None:
    document = window.document

    def switch(name: str, title: str, keys: str) -> None:
        window.commands.add_switch(menu, title, keys, name, lambda: document.display, document.show)

    moves = {
        "Level up": (lambda: navigation.climb(document, 1), "Up"),
        "Level down": (lambda: navigation.climb(document, -1), "Down"),
        "Previous node": (lambda: navigation.sidestep(document, -1), "Left"),
        "Next node": (lambda: navigation.sidestep(document, 1), "Right"),
        "Go to the frames": (lambda: navigation.go_to_level(document, 0), "Home"),
        "Go to the scene": (lambda: document.select(level=None), "End"),
        "Play the levels": (window.levels.toggle_play, "Space"),
        "Previous step of the merge": (lambda: navigation.advance_step(document, -1), ","),
        "Next step of the merge": (lambda: navigation.advance_step(document, 1), "."),
    }
    for title, (run, keys) in moves.items():
        action = window.commands.add(menu, title, run, keys, enabled=lambda: document.snapshot)
        if len(keys) > 1:  # tables, sliders and buttons have their own use for these keys
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            window.view.addAction(action)
            window.panels["Merge tree"].addAction(action)
    menu.addSeparator()
    switch("whole_level", "Show the &whole level", "W")
    switch("cameras", "Show the node's &cameras", "C")
    menu.addSeparator()
    switch("isolate", "&Isolate the instance", "I")
    add = window.commands.add
    add(
        menu,
        "&Hide the instance",
        lambda: navigation.hide_instance(document),
        "H",
        enabled=lambda: document.selection.instance,
    )
    add(
        menu,
        "Show all instances",
        lambda: navigation.show_all(document),
        "Shift+H",
        enabled=lambda: document.display.hidden or document.display.isolate,
    )


def fill_help_menu(window: "MainWindow", menu: QMenu) -> None:
    add = window.commands.add
    add(menu, "&Shortcuts", lambda: help_dialogs.show_shortcuts(window), "F1")
    add(menu, "&About", lambda: help_dialogs.show_about(window))
