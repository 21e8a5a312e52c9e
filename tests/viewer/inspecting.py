"""Reading from widgets what only tests need to know."""

from PySide6.QtCore import QPointF, Qt


def renderer_pid(canvas):
    return canvas._scheduler.client.child.process.pid


def pixel_position(picture_view, x, y):
    """Where a pixel of the image is in the widget."""
    area = picture_view.image_area()
    return area.topLeft() + QPointF(x, y) * area.width() / picture_view.image.width()


def shown_texts(number_grid):
    """Each visible row's texts, by its name."""
    shown = (line for line in number_grid._lines if not line[0].isHidden())
    return {name.text(): [cell.text() for cell in cells] for name, *cells in shown}


def cells(table, title):
    model = table.model()
    titles = [
        model.headerData(i, Qt.Orientation.Horizontal).strip() for i in range(model.columnCount())
    ]
    return [model.index(row, titles.index(title)).data().strip() for row in range(model.rowCount())]
