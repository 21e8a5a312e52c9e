"""Why two picked points share an instance, or do not."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QResizeEvent
from PySide6.QtWidgets import QPlainTextEdit, QToolButton

from sam3d.explain.causes.model import Cause, Finding
from sam3d.explain.tracing import Trace
from sam3d.merging.tree import Site
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.debugging.photo_list import PhotoList
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.fixing import apply_fix
from sam3d_viewer.state.panes.photos import draw_photo
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import boxed, button, column, icon, label, row, tool_button
from sam3d_viewer.widgets.gallery import Gallery
from sam3d_viewer.widgets.picture import PictureView, to_image

_PROMPT = "Click two points in the view to learn why they share an instance, or why they do not."
_NEXT = "Now click point B."
_MOST_PHOTOS, _MOST_FIXES = 3, 3
_OPEN_SHARE = 0.42
"""Over the details the photos stand side by side, and need this height for the panel's width."""
_AS_INTENDED = "pin", "edit", "one-thing", "two-things"
"""Causes that the user chose, or that the views agree with. Their first fix is not urged."""

_Pictures = list[tuple[QImage, str]]


class _Answer(NamedTuple):
    sentence: str
    advice: str = ""
    traces: str = ""
    pictures: _Pictures = []  # noqa: RUF012
    cause: Cause | None = None
    points: tuple[int, int, Site | None] | None = None


class WhyPanel(ResultPanel[_Answer]):
    """The cause in one sentence, its photos and the next step, with the details folded below."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, _PROMPT)
        self.answer = _Answer("")
        self._finding: Finding | None = None
        self._is_new_question = False
        self._drawing = document.workers.new(quiet=True)
        self.sentence, self.advice = label(role="lead"), label()
        self.sentence.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.gallery = Gallery([PictureView() for _ in range(_MOST_PHOTOS)])
        for picture in self.gallery.pictures:
            picture.setCursor(Qt.CursorShape.PointingHandCursor)
            picture.clicked.connect(self.gallery.enlarge)
        self.fixes = [button("", partial(self._fix, place)) for place in range(_MOST_FIXES)]
        self.fold = QToolButton()
        self.fold.setText("Details")
        self.fold.setCheckable(True)
        self.fold.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.fold.toggled.connect(self._on_folded)
        self.look = button("Show me", self._show_finding, "Turn the camera to these masks")
        self.open = button("Open the decision", self._open, "Go to its merge, and select it there")
        self.clear = tool_button(
            "close", "Clear points A and B (Esc)", lambda: navigation.clear_selection(document)
        )
        self.findings_title, self.findings = label(role="hint"), PhotoList(document, 2.8)
        self.findings.chosen.connect(self._on_finding_chosen)
        self.arithmetic = QPlainTextEdit(readOnly=True)
        self.arithmetic.setMinimumHeight(50)
        self._details = boxed(column(self.findings_title, (self.findings, 3), (self.arithmetic, 1)))
        self._tools = boxed(row(self.fold, None, self.look, self.open))
        top = row((self.sentence, 1), self.clear)
        top.setAlignment(self.clear, Qt.AlignmentFlag.AlignTop)
        steps = self.advice, row(*self.fixes, None), self._tools
        layout = column(top, (self.gallery, 500), *steps, (self._details, 700))
        layout.addStretch(1)
        self.set_content(layout)
        self._on_folded(False)
        document.selection.picks_changed.connect(self._on_picks_changed)

    def set_exposed(self, is_exposed: bool) -> None:
        self.document.is_picking = is_exposed
        super().set_exposed(is_exposed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._on_folded(self.fold.isChecked())

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Answer:
        picks, explainer = snapshot.selection.picks, snapshot.explainer
        if not picks:
            return _Answer(_PROMPT)
        points = snapshot.locate(picks[0], picks[-1])
        if not points:
            return _Answer("With these parameters no points are left where you clicked.")
        if len(picks) == 1 and (trace := explainer.trace(points[0], points[2])).label >= 0:
            return _Answer(_NEXT, _traced("A", trace))
        cause = explainer.cause(*points)
        traces = "\n".join(map(_traced, "AB"[: len(picks)], cause.why.traces))
        pictures = _draw(snapshot, cause.lead)
        return _Answer(cause.sentence, cause.advice, traces, pictures, cause, points)

    def present(self, snapshot: Snapshot, content: _Answer) -> None:
        self._drawing.drop()
        self.answer, cause, brief = content, content.cause, snapshot.result.masks.brief
        self.sentence.setText(brief(content.sentence))
        self.advice.setText(brief(content.advice))
        self.advice.setVisible(bool(content.advice))
        self.clear.setVisible(bool(snapshot.selection.picks))
        offered, findings = (cause.fixes, cause.findings) if cause else ((), ())
        is_fault = cause and cause.kind not in _AS_INTENDED
        self.fixes[0].setProperty("role", "primary" if is_fault else "")
        self.style().polish(self.fixes[0])
        for place, made in enumerate(self.fixes):
            made.setText("")  # so that its size is worked out again, for its new style
            made.setText(offered[place].title if place < len(offered) else "")
            made.setVisible(place < len(offered))
        self.findings_title.setText(cause.findings_title if cause else "")
        for widget in (self.findings_title, self.findings):
            widget.setVisible(bool(findings))
        self.findings.fill(snapshot.explainer, [(one.text, one.photos) for one in findings])
        self._tools.setVisible(cause is not None)
        self._on_folded(self.fold.isChecked())
        self._set_finding(cause.lead if cause else None, content.pictures)
        is_new, self._is_new_question = self._is_new_question, False
        if cause and cause.lead.decision:
            self.findings.mark([one.decision for one in findings].index(cause.lead.decision))
        if cause and is_new and not snapshot.site:
            self.document.selection.update(
                stage_row=cause.lead.stage_row, outlined=cause.lead.members
            )

    def _set_finding(self, finding: Finding | None, pictures: _Pictures) -> None:
        self._finding = finding
        self.gallery.setVisible(bool(pictures))
        self.gallery.show_pictures(pictures)
        self.look.setVisible(bool(finding and finding.members))
        self.open.setVisible(bool(finding and finding.decision))
        numbers = finding.arithmetic if finding else ""
        self.arithmetic.setPlainText(f"{numbers}\n\n{self.answer.traces}".strip())

    def _on_folded(self, is_open: bool) -> None:
        self.fold.setIcon(icon("chevron-down" if is_open else "chevron-right"))
        self.gallery.setMaximumHeight(int(self.width() * (_OPEN_SHARE if is_open else 100)))
        self._details.setVisible(is_open and self.answer.cause is not None)

    def _on_picks_changed(self) -> None:
        self._worker.drop()
        self._is_new_question = True
        self.refresh()

    def _on_finding_chosen(self, place: int) -> None:
        if (snapshot := self.live) and (cause := self.answer.cause):
            finding = self._finding = cause.findings[place]
            self._drawing.submit(
                lambda _: _draw(snapshot, finding), partial(self._set_finding, finding)
            )
            self._show_finding()

    def _show_finding(self) -> None:
        if self.live and (finding := self._finding):
            navigation.show_masks(self.document, finding.members, finding.stage_row)

    def _open(self) -> None:
        if self.live and self._finding and self._finding.decision:
            navigation.select_decision(self.document, self._finding.decision)
            navigation.show_selection(self.document)

    def _fix(self, place: int) -> None:
        cause, points = self.answer.cause, self.answer.points
        if (snapshot := self.live) and cause and points:
            apply_fix(self.document, snapshot, cause.fixes[place], *points)
            navigation.select_site(self.document, points[2], decision=None)
            navigation.show_selection(self.document)


def _traced(letter: str, trace: Trace) -> str:
    instance = f", in instance {trace.label}" if trace.label >= 0 else ""
    return f"{letter}{instance}: " + " ".join(step.text for step in trace.steps)


def _draw(snapshot: Snapshot, finding: Finding) -> _Pictures:
    picks = np.array([pick.position for pick in snapshot.selection.picks]).reshape(-1, 3)
    explainer, brief = snapshot.explainer, snapshot.result.masks.brief
    return [
        (to_image(draw_photo(explainer, photo, picks)), brief(photo.caption))
        for photo in finding.photos
    ]
