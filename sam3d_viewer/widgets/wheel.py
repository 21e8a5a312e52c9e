"""Keeping the mouse wheel from changing a control that it only passes over."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QSlider, QWidget

WHEEL_CONTROLS = (QAbstractSpinBox, QComboBox, QSlider)


class _WheelFilter(QObject):
    """Passes the wheel on to the control's parent, unless the control has the focus."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_wheel = event.type() == QEvent.Type.Wheel
        if is_wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()
            return True
        return False


def require_focus_for_wheel(widget: QWidget | None) -> None:
    """Does nothing to a widget whose value the wheel does not change."""
    if isinstance(widget, WHEEL_CONTROLS) and not widget.findChild(_WheelFilter):
        if widget.focusPolicy() == Qt.FocusPolicy.WheelFocus:
            widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        widget.installEventFilter(_WheelFilter(widget))
