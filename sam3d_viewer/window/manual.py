"""The manual, in a window of its own. A wheel carries its pages, so it needs no network."""

import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidgetItem, QTextBrowser, QWidget

from sam3d.common.storage import resource
from sam3d_viewer.widgets.basics import SPACING, column, row, text_list

_PICTURE_WIDTH, _MARGIN = 760, 20


def manual_pages() -> dict[Path, str]:
    """Each page's Markdown: the README, the pages in the order of its links, and the changelog."""
    root = resource("").parent
    readme = (root / "README.md").read_text("utf-8")
    docs = sorted((root / "docs").glob("*.md"))
    docs.sort(key=lambda page: readme.rfind(f"(docs/{page.name})") % (len(readme) + 1))
    pages = root / "README.md", *docs, root / "CHANGELOG.md"
    return {page.resolve(): page.read_text("utf-8") for page in pages}


def show_manual(parent: QWidget) -> None:
    manual = parent.findChild(Manual) or Manual(parent)
    manual.show()
    manual.raise_()


class Manual(QDialog):
    """The list of pages, a search over them, and the current page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Manual")
        self._texts = manual_pages()
        self._paths = list(self._texts)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.textChanged.connect(self._on_search_changed)
        self.search.returnPressed.connect(self._find_next)
        self.pages = text_list()
        for text in self._texts.values():
            QListWidgetItem(text.partition("\n")[0].lstrip("# "), self.pages)
        self.pages.currentRowChanged.connect(self._show_page)
        self.page = _Page()
        self.page.anchorClicked.connect(self.follow)
        for widget in (self.search, self.pages):
            widget.setFixedWidth(13 * self.fontMetrics().height())
        self.setLayout(row(column(self.search, self.pages), (self.page, 1), margin=SPACING))
        width = self.pages.width() + _PICTURE_WIDTH + 5 * _MARGIN
        self.resize(width, int(0.85 * self.screen().availableSize().height()))
        self.pages.setCurrentRow(0)

    def follow(self, link: QUrl) -> None:
        """A link to a page opens here, and one to the web in the browser."""
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
            return
        current = self._paths[self.pages.currentRow()]
        target = (current.parent / link.path()).resolve() if link.path() else current
        if target in self._texts:
            self.pages.setCurrentRow(self._paths.index(target))
            self.page.scroll_to_heading(link.fragment())

    def _show_page(self, place: int) -> None:
        self.page.show_markdown(self._texts[self._paths[place]], self._paths[place].parent)
        self._find_next()

    def _on_search_changed(self, words: str) -> None:
        found = [words.casefold() in text.casefold() for text in self._texts.values()]
        for place, is_found in enumerate(found):
            self.pages.setRowHidden(place, not is_found)
        if any(found) and not found[self.pages.currentRow()]:
            self.pages.setCurrentRow(found.index(True))
        self.page.moveCursor(QTextCursor.MoveOperation.Start)
        self._find_next()

    def _find_next(self) -> None:
        if (words := self.search.text()) and not self.page.find(words):
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self.page.find(words)


class _Page(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setOpenLinks(False)
        self._folder = Path()

    def show_markdown(self, text: str, folder: Path) -> None:
        self._folder = folder
        self.setMarkdown(text)
        self.document().setDocumentMargin(_MARGIN)
        self._restyle()

    def scroll_to_heading(self, anchor: str) -> None:
        """`anchor` is a heading as GitHub spells it in a link."""
        for block in self._blocks():
            spelt = re.sub(r"[^\w -]", "", block.text()).lower().replace(" ", "-")
            if block.blockFormat().headingLevel() and spelt == anchor:
                top = self.document().documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(int(top))
                return

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Pictures are scaled down to the page's width."""
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return None
        image, ratio = QImage(str(self._folder / QUrl(name).path())), self.devicePixelRatioF()
        if image.width() > _PICTURE_WIDTH:
            smooth = Qt.TransformationMode.SmoothTransformation
            image = image.scaledToWidth(int(_PICTURE_WIDTH * ratio), smooth)
            image.setDevicePixelRatio(ratio)
        return image

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _restyle(self) -> None:
        """Qt's Markdown has no room round headings or in tables, and no ground under code."""
        for block in self._blocks():
            style = block.blockFormat()
            if style.headingLevel() > 1:
                style.setTopMargin(_MARGIN)
            if style.nonBreakableLines():
                style.setBackground(self.palette().window())
                style.setNonBreakableLines(False)
            QTextCursor(block).setBlockFormat(style)
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                frame = table.format()
                frame.setCellPadding(4)
                frame.setBorderCollapse(True)
                frame.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                frame.setBorderBrush(self.palette().mid())
                frame.setBottomMargin(SPACING)
                table.setFormat(frame)
