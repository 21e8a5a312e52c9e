"""Suggested names, colour by name and the search box."""

import numpy as np
from plyfile import PlyData
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from sam3d.naming import weights
from sam3d.progress import silent
from sam3d_viewer.state.exporting import export
from tests.viewer.driving import press, settle


def shown_colors(window):
    return window.view.canvas.panes[0].layers[0].colors


def test_naming_and_searching_with_the_keys(window, no_siglip, monkeypatch, tmp_path):
    document, box = window.document, window.names.search
    labels, plain = document.snapshot.result.labels, shown_colors(window)

    monkeypatch.setattr(weights, "is_downloaded", lambda: False)
    press(window, "Ctrl+N")
    question = window.findChild(QMessageBox)
    assert "1.5 GB" in question.text() and not document.snapshot.names
    question.close()
    assert document.display.current.name_list is None
    monkeypatch.setattr(weights, "is_downloaded", lambda: True)

    press(window, "Ctrl+F")
    QTest.keyClicks(box, "red\r")
    settle(window)
    matches = document.snapshot.matches
    assert matches and np.array_equal(
        (shown_colors(window) == plain).all(1), np.isin(labels, matches)
    )
    QTest.keyClick(box, Qt.Key.Key_Return)
    settle(window)
    assert document.snapshot.label == matches[0]
    QTest.keyClick(box, Qt.Key.Key_Escape)
    press(window, "Esc")
    assert np.array_equal(shown_colors(window), plain)

    document.naming.suggest(["red", "blue"])
    press(window, "7")
    names, legend = document.snapshot.names, window.view.legend.entries
    assert names[matches[0]].text == "red"
    colors = {text.split()[0]: color for text, color in legend}
    for instance, name in names.items():
        assert {*map(tuple, shown_colors(window)[labels == instance])} == {colors[name.text]}
    export("training", tmp_path / "a.ply", document.snapshot, silent)
    classes = PlyData.read(tmp_path / "a.ply")["vertex"]["class"]
    assert set(classes[labels == matches[0]]) == {0}

    document.inputs.set_params(delta=1.5)
    settle(window)
    assert len(document.snapshot.names) > len(names)
    press(window, "Ctrl+N")
    assert not document.snapshot.names and not window.failures
    assert not no_siglip, "the model ran in the window's process"
