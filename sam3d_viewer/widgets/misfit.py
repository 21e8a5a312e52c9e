"""The scan check's picture of a misread frame."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from sam3d.scans.check import Misfit
from sam3d_viewer.widgets.basics import column, label, row
from sam3d_viewer.widgets.picture import PictureView, to_image

_PICTURE_HEIGHT = 170


class MisfitView(QWidget):
    """A frame as it is read, beside the same frame with the fix. Hidden when there is no misfit."""

    def __init__(self) -> None:
        super().__init__()
        self.as_read, self.fixed = PictureView(), PictureView()
        for picture in (self.as_read, self.fixed):
            picture.setFixedHeight(_PICTURE_HEIGHT)
            picture.unsetCursor()
        self.legend = label(role="hint")
        self.legend.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(row((self.as_read, 1), (self.fixed, 1)), self.legend))
        self.hide()

    def show_misfit(self, misfit: Misfit | None) -> None:
        self.setVisible(misfit is not None)
        if misfit:
            self.as_read.show_image(to_image(misfit.as_read), f"Frame {misfit.frame} as read")
            self.fixed.setVisible(misfit.fixed is not None)
            if misfit.fixed is not None:
                self.fixed.show_image(to_image(misfit.fixed), "With the fix")
            self.legend.setText(misfit.legend)
