"""A few pictures, arranged to be as large as their room allows, and a window that enlarges them."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt
from PySide6.QtGui import QImage, QResizeEvent
from PySide6.QtWidgets import QDialog, QWidget

from sam3d_viewer.widgets.basics import SPACING, column, label, tool_button
from sam3d_viewer.widgets.picture import PictureView, ZoomView

_SCREEN_SHARE = 0.9
_VISIBILITY = QEvent.Type.ShowToParent, QEvent.Type.HideToParent


class PictureGrid(QWidget):
    """Those of its pictures that are not hidden, in as many columns as shows them largest."""

    def __init__(self, pictures: Sequence[PictureView]) -> None:
        super().__init__()
        self.pictures = pictures
        self.setMinimumSize(160, 70)
        for picture in pictures:
            picture.setParent(self)
            picture.setMinimumSize(0, 0)
            picture.changed.connect(self._arrange)
            picture.installEventFilter(self)

    @property
    def shown(self) -> list[PictureView]:
        return [p for p in self.pictures if p.isVisibleTo(self) and not p.image.isNull()]

    def show_pictures(self, pictures: Sequence[tuple[QImage, str]]) -> None:
        """Images with their captions. The views that are left over are hidden."""
        for view, picture in zip(self.pictures, pictures, strict=False):
            view.show_image(*picture)
        for place, view in enumerate(self.pictures):
            view.setVisible(place < len(pictures))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _VISIBILITY:
            self._arrange()
        return False

    def _arrange(self) -> None:
        if not (shown := self.shown):
            return

        def cell(columns: int) -> QSize:
            rows = -(-len(shown) // columns)
            width = (self.width() + SPACING) // columns - SPACING
            return QSize(width, (self.height() + SPACING) // rows - SPACING)

        def width_shown(columns: int) -> float:
            return shown[0].size_within(cell(columns).width(), cell(columns).height()).width()

        columns = max(range(1, len(shown) + 1), key=width_shown)
        size = cell(columns)
        for place, picture in enumerate(shown):
            line, across = divmod(place, columns)
            left, top = across * (size.width() + SPACING), line * (size.height() + SPACING)
            picture.setGeometry(QRect(left, top, size.width(), size.height()))


class Gallery(PictureGrid):
    """A `PictureGrid` with a button that opens the pictures in a large window of their own."""

    def __init__(self, pictures: Sequence[PictureView]) -> None:
        super().__init__(pictures)
        self.enlarged: PictureGrid | None = None
        self.button = tool_button("arrow-expand-all", "Enlarge the photos (Shift+P)", self.enlarge)
        self.button.setProperty("role", "floating")
        self.button.setParent(self)
        self.button.hide()

    def enlarge(self) -> None:
        """The window stays open, and follows the pictures as they change."""
        if not self.enlarged:
            self.enlarged = PictureGrid([ZoomView() for _ in self.pictures])
            hint = label("The wheel zooms, a drag pans, and Esc closes.", "hint")
            hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
            dialog = QDialog(self)
            dialog.setWindowTitle("Photos")
            dialog.setLayout(column((self.enlarged, 1), hint, margin=SPACING))
            dialog.resize(self._enlarged_size())
        self._copy_pictures(self.enlarged)
        self.enlarged.window().show()
        self.enlarged.window().raise_()

    def _enlarged_size(self) -> QSize:
        room, first = self.screen().availableSize() * _SCREEN_SHARE, self.pictures[0].image.size()
        abreast = QSize(first.width() * max(len(self.shown), 1), first.height())
        fitted = abreast.scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        return (fitted + QSize(0, 4 * self.fontMetrics().height())).expandedTo(room / 2)

    def _arrange(self) -> None:
        super()._arrange()
        self.button.setVisible(bool(shown := self.shown))
        if shown:
            corner = shown[0].image_area().topRight().toPoint() + shown[0].pos()
            self.button.adjustSize()
            self.button.move(corner.x() - self.button.width() - 3, corner.y() + 3)
        if self.enlarged and self.enlarged.isVisible():
            self._copy_pictures(self.enlarged)

    def _copy_pictures(self, grid: PictureGrid) -> None:
        grid.show_pictures([(picture.image, picture.caption) for picture in self.shown])
