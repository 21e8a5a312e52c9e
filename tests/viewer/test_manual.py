import tomllib
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QWidget

from sam3d_viewer.window.manual import Manual

ROOT = Path(__file__).parents[2]


def test_the_manual_has_every_page_follows_links_and_is_searched(qapp):
    parent = QWidget()
    manual = Manual(parent)
    manual.show()
    assert manual.pages.count() == len([*ROOT.glob("docs/*.md")]) + 2
    manual.follow(QUrl("docs/viewer.md#settings"))
    assert manual.pages.currentItem().text() == "The viewer"
    assert manual.page.verticalScrollBar().value() > 0
    picture = QTextDocument.ResourceType.ImageResource.value, QUrl("images/window.jpg")
    assert 0 < manual.page.loadResource(*picture).width() <= 760
    manual.search.setText("the carpet is split")
    assert manual.pages.currentItem().text() == "Debugging"
    assert manual.page.textCursor().selectedText() == "The carpet is split"
    assert manual.pages.isRowHidden(0)
    manual.close()


def test_a_wheel_carries_the_pages_beside_the_resources():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    places = wheel["sources"] | wheel["force-include"]
    assert "docs" in wheel["only-include"]
    for name in ("resources", "docs", "README.md", "CHANGELOG.md"):
        assert places[name] == f"sam3d/{name}"
