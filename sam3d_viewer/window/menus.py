"""The Edit, View, Tree and Help menus."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStatusBar

from sam3d.common.settings import declared
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.presets import PRESETS
from sam3d.reproduce import run_command
from sam3d_viewer.panels.levels import LevelBar
from sam3d_viewer.panels.view import ViewPanel
from sam3d_viewer.state import masking, navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.coloring import is_available
from sam3d_viewer.state.project.controller import ProjectController
from sam3d_viewer.state.selection import COLOR_MODES
from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.widgets.gallery import Gallery
from sam3d_viewer.window import help as help_dialogs
from sam3d_viewer.window.actions import Actions
from sam3d_viewer.window.appearance import THEMES, Appearance
from sam3d_viewer.window.criterion_menu import fill_criterion_menu
from sam3d_viewer.window.docks import Docks
from sam3d_viewer.window.manual import show_manual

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


def fill_edit_menu(
    menu: QMenu,
    commands: Actions,
    document: Document,
    docks: Docks,
    status: QStatusBar,
    project: ProjectController,
) -> None:
    add = commands.add

    def switch(name: str, title: str, keys: str) -> None:
        commands.add_switch(
            menu, title, keys, name, lambda: document.inputs.params, document.inputs.set_params
        )

    def nudge(step: float) -> None:
        document.inputs.set_params(
            delta=min(max(round(document.inputs.params.delta + step, 6), 0), 100)
        )

    def has_delta() -> bool:
        return "delta" not in document.usage.without_effect()

    def press(panel: str, button: str) -> None:
        docks.bring_up(panel)
        getattr(docks.panels[panel], button).click()

    def clear_selection() -> None:
        if document.editing.is_on:
            document.editing.clear()
        else:
            navigation.clear_selection(document)

    def copy_command() -> None:
        assert document.scan.workspace
        scan = document.scan.workspace.scan
        inputs = document.inputs.current
        try:
            line = run_command(
                scan.path,
                scan.options,
                inputs.params,
                project.path if inputs.edits else None,
                pins=inputs.pins,
                edits=inputs.edits,
                classes=document.display.current.classes,
                name_list=document.display.current.name_list,
            )
        except Sam3dError as error:
            document.notified.emit(str(error))
            return
        QApplication.clipboard().setText(line)
        status.showMessage("The command is on the clipboard.", 4000)

    add(
        menu,
        "&Undo",
        document.editing.undo,
        "Ctrl+Z",
        "undo",
        lambda: document.editing.can_undo,
    )
    add(
        menu,
        "&Redo",
        document.inputs.redo,
        "Ctrl+Shift+Z",
        "redo",
        lambda: document.inputs.history.can_redo,
    )
    menu.addSeparator()
    add(menu, "Raise δ", lambda: nudge(0.05), "]", enabled=has_delta)
    add(menu, "Lower δ", lambda: nudge(-0.05), "[", enabled=has_delta)
    titles = {setting.name: setting.shown.label for setting in declared(Params)}
    for name, stage in Params.stages().items():
        switch(name, titles[name], stage.shortcut)
    fill_criterion_menu(menu.addMenu("Cr&iterion"), commands, document, status.window())
    menu.addSeparator()
    commands.add_choice(
        menu.addMenu("&Preset"),
        {name: name.capitalize() for name in PRESETS},
        lambda: masking.current_preset(document),
        lambda name: masking.choose_preset(document, name),
        {name: f"Ctrl+Alt+{number}" for number, name in enumerate(PRESETS, 1)},
        lambda _: document.scan.workspace,
    )
    add(
        menu,
        "Compute &masks",
        lambda: masking.compute(document),
        "Ctrl+Return",
        enabled=lambda: masking.can_compute(document),
    )
    add(
        menu,
        "Keep the masks so &far",
        document.results.keep_masks,
        "Ctrl+Shift+Return",
        enabled=lambda: masking.can_keep(document),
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
        lambda: document.scan.workspace,
    )
    add(menu, "Clear the selection", clear_selection, "Esc")


def fill_view_menu(
    menu: QMenu,
    commands: Actions,
    document: Document,
    docks: Docks,
    view: ViewPanel,
    appearance: Appearance,
) -> None:
    add = commands.add

    def style_switch(name: str, title: str, keys: str, symbol: str = "") -> None:
        commands.add_switch(
            menu,
            title,
            keys,
            name,
            lambda: document.display.current.style,
            document.display.restyle,
            symbol,
        )

    def resize_points(factor: float) -> None:
        document.display.restyle(
            point_size=min(max(document.display.current.style.point_size * factor, 0.2), 3)
        )

    def set_up(up: Vector | None) -> None:
        if document.scan.workspace:
            document.display.restyle(up=up or document.scan.workspace.up, cut=None)
            view.fit()

    def enlarge_photos() -> None:
        """Why's if they are in sight, and else the Frame panel's."""
        why, frame = (docks.panels[title].findChild(Gallery) for title in ("Why", "Frame"))
        assert why and frame
        if why.visibleRegion().isEmpty():
            docks.bring_up("Frame")
        (frame if why.visibleRegion().isEmpty() else why).enlarge()

    def chosen_up() -> Vector | None:
        up = document.display.current.style.up
        return None if document.scan.workspace and up == document.scan.workspace.up else up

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
        enabled=lambda: document.scan.workspace,
    )
    add(menu, "Enlarge the &photos", enlarge_photos, "Shift+P", enabled=lambda: document.snapshot)
    commands.add_choice(menu.addMenu("&Up"), _UPS, chosen_up, set_up)
    menu.addSeparator()
    colors = menu.addMenu("&Colour by")
    commands.add_choice(
        colors,
        COLOR_MODES,
        lambda: document.display.current.color_mode,
        lambda mode: document.display.update(color_mode=mode),
        {mode: str(number) for number, mode in enumerate(COLOR_MODES, 1)},
        lambda mode: document.snapshot and is_available(mode, document.snapshot.result),
    )
    colors.addSeparator()
    add(
        colors,
        "Colour-blind-safe palette",
        lambda: document.display.update(
            swatches="colorblind" if document.display.current.swatches == "default" else "default"
        ),
        checked=lambda: document.display.current.swatches == "colorblind",
    )
    style_switch("mesh", "Draw the &mesh", "M", "vector-triangle")
    style_switch("hide_backfaces", "Hide surfaces that face &away", "B", "wall")
    style_switch("borders", "Draw &borders", "")
    add(menu, "Larger points", lambda: resize_points(1.25), "+")
    add(menu, "Smaller points", lambda: resize_points(0.8), "-")
    menu.addSeparator()
    themes = {name: name.capitalize() for name in THEMES}
    commands.add_choice(
        menu.addMenu("T&heme"), themes, lambda: appearance.theme, appearance.set_theme
    )
    commands.add_choice(
        menu.addMenu("&Renderer"), _BACKENDS, lambda: appearance.backend, appearance.set_backend
    )
    panels = menu.addMenu("&Panels")
    for number, title in enumerate(docks.titles, 1):
        keys = f"Alt+{number % 10}" if number <= 10 else ""
        add(panels, title, partial(docks.bring_up, title), keys)
    add(menu, "Reset the layout", docks.reset)


def fill_tree_menu(
    menu: QMenu,
    commands: Actions,
    document: Document,
    docks: Docks,
    view: ViewPanel,
    levels: LevelBar,
) -> None:
    def switch(name: str, title: str, keys: str) -> None:
        commands.add_switch(
            menu, title, keys, name, lambda: document.display.current, document.display.update
        )

    moves = {
        "Level up": (lambda: navigation.step_level(document, 1), "Up"),
        "Level down": (lambda: navigation.step_level(document, -1), "Down"),
        "Previous node": (lambda: navigation.step_node(document, -1), "Left"),
        "Next node": (lambda: navigation.step_node(document, 1), "Right"),
        "Go to the frames": (lambda: navigation.go_to_level(document, 0), "Home"),
        "Go to the scene": (lambda: navigation.go_to_scene(document), "End"),
        "Play the levels": (levels.toggle_play, "Space"),
        "Previous step of the merge": (lambda: navigation.advance_step(document, -1), ","),
        "Next step of the merge": (lambda: navigation.advance_step(document, 1), "."),
    }

    def can_move(keys: str) -> object:
        """Edit mode stays at the scene, where Left and Right go through the frames."""
        return document.snapshot and (keys in ("Left", "Right") or not document.editing.is_on)

    for title, (run, keys) in moves.items():
        action = commands.add(menu, title, run, keys, enabled=partial(can_move, keys))
        if len(keys) > 1:  # tables, sliders and buttons have their own use for these keys
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            view.addAction(action)
            docks.panels["Merge tree"].addAction(action)
    menu.addSeparator()
    switch("whole_level", "Show the &whole level", "W")
    switch("cameras", "Show the node's &cameras", "C")
    menu.addSeparator()
    switch("isolate", "&Isolate the instance", "I")
    add = commands.add
    add(
        menu,
        "&Hide the instance",
        lambda: navigation.hide_instance(document),
        "H",
        enabled=lambda: document.selection.current.instance,
    )
    add(
        menu,
        "Show all instances",
        lambda: navigation.show_all(document),
        "Shift+H",
        enabled=lambda: document.display.current.hidden or document.display.current.isolate,
    )


def fill_help_menu(menu: QMenu, commands: Actions, window: QMainWindow) -> None:
    add = commands.add
    add(menu, "&Manual", lambda: show_manual(window), "Shift+F1")
    add(menu, "&Shortcuts", lambda: help_dialogs.show_shortcuts(window), "F1")
    add(menu, "&About", lambda: help_dialogs.show_about(window))
