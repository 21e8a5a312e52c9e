"""The theme, light or dark, and the choice of renderer."""

from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from sam3d.common.storage import resource
from sam3d_viewer.state.document import Document
from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.window.preferences import preferences

THEMES = ("system", "light", "dark")

_COLORS = {
    "light": {
        "window": "#f3f4f6", "base": "#ffffff", "stripe": "#f7f8fa", "button": "#fbfbfc",
        "line": "#d5d9e0", "text": "#1f2530", "hint": "#667080", "off": "#a4abb6",
        "accent": "#2f6fd6", "soft": "#dbe7fa", "warning": "#9a4b00", "notice": "#fff3d6",
    },
    "dark": {
        "window": "#25282e", "base": "#1b1d22", "stripe": "#202329", "button": "#32363e",
        "line": "#3d424c", "text": "#e3e6eb", "hint": "#9aa3b1", "off": "#666d79",
        "accent": "#4d8df0", "soft": "#2c4468", "warning": "#f2b866", "notice": "#463b20",
    },
}  # fmt: skip
_Role = QPalette.ColorRole
_ROLES = {
    "window": (_Role.Window,),
    "base": (_Role.Base, _Role.ToolTipBase),
    "stripe": (_Role.AlternateBase,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "hint": (_Role.PlaceholderText,),
    "accent": (_Role.Highlight, _Role.Accent, _Role.Link),
}


class Appearance(QObject):
    """The user's theme and renderer, which are remembered between runs."""

    backend_changed = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document, stored = document, preferences()
        self.theme = str(stored.value("theme", "system"))
        backend = str(stored.value("backend"))
        self.backend = backend if backend in ("cpu", "gpu") else "auto"
        document.display.restyle(background=_apply_theme(self.theme))

    def set_theme(self, name: str) -> None:
        self.theme = name
        preferences().setValue("theme", name)
        self._document.display.restyle(background=_apply_theme(name))

    def set_backend(self, name: str) -> None:
        self.backend = name
        preferences().setValue("backend", name)
        self.backend_changed.emit(name)


def _apply_theme(name: str) -> Rgb:
    """Style the whole application. Returns the background for the 3D view."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if name not in _COLORS:
        name = "dark" if application.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    colors = _COLORS[name]
    if application.property("theme") != name:
        palette = QPalette(QColor(colors["button"]), QColor(colors["window"]))
        for key, roles in _ROLES.items():
            for role in roles:
                palette.setColor(role, QColor(colors[key]))
        for role in _ROLES["text"]:
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colors["off"]))
        for role in _ROLES["accent"]:
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colors["line"]))
        palette.setColor(_Role.HighlightedText, QColor("white"))
        if not application.property("theme"):
            application.setStyle("Fusion")
        application.setProperty("theme", name)
        application.setPalette(palette)
        sheet = Template(resource("theme.qss").read_text("utf-8"))
        application.setStyleSheet(
            sheet.substitute(colors, lead_points=application.font().pointSize() + 1)
        )
    base = QColor(colors["base"])
    return base.red(), base.green(), base.blue()
