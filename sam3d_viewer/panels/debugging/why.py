"""Why two picked points share an instance, or do not."""

from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtWidgets import QPlainTextEdit

from sam3d.explain import Explainer, pin_points
from sam3d.explain.tracing import Trace
from sam3d.explain.why import Link, Why
from sam3d.merging.tree import Site
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.tables import VotesTable, join_columns
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import button, column, label, row
from sam3d_viewer.widgets.table import Column, Table

_PROMPTS = (
    "Click two points in the view to learn why they share an instance, or why they do not.",
    "Now click point B.",
)
_MOST_SUPPLIES = 4


class _Answer(NamedTuple):
    text: str
    details: str = ""
    why: Why | None = None
    points: tuple[int, int, Site | None] | None = None


class WhyPanel(ResultPanel[_Answer]):
    """The panel that explains why two picked points share an instance, or do not."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, _PROMPTS[0])
        self.answer = _Answer("")
        self._is_new_question = False
        self.verdict = label(role="heading")
        self.chain = Table()
        self.chain.chosen.connect(self._on_link_chosen)
        self.votes = VotesTable(document)
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setMinimumHeight(50)
        self.details.setPlaceholderText("How each point got its label appears here.")
        self.keep_apart = button(
            "Keep apart", lambda: self._pin("apart"), "Pin the masks that best separate them"
        )
        self.join = button("Join", lambda: self._pin("join"), "Pin masks that unite them")
        self.clear = button("Clear", lambda: navigation.clear_selection(document))
        parts = self.verdict, (self.chain, 5), (self.votes, 5), (self.details, 2)
        self.set_content(column(*parts, row(self.keep_apart, self.join, None, self.clear)))
        document.selection.picks_changed.connect(self._on_picks_changed)

    def set_exposed(self, is_exposed: bool) -> None:
        self.document.is_picking = is_exposed
        super().set_exposed(is_exposed)

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Answer:
        picks, explainer = snapshot.selection.picks, snapshot.explainer
        if not picks:
            return _Answer(_PROMPTS[0])
        points = snapshot.locate(picks[0], picks[-1])
        if not points:
            return _Answer("With these parameters no points are left where you clicked.")
        if len(picks) == 1:
            return _Answer(_PROMPTS[1], _traced("A", explainer.trace(points[0], points[2])))
        why = explainer.why(*points)
        return _Answer(why.text, "\n".join(map(_traced, "AB", why.traces)), why, points)

    def present(self, snapshot: Snapshot, content: _Answer) -> None:
        self.answer, why = content, content.why
        self.verdict.setText(content.text)
        self.details.setPlainText(content.details)
        self.chain.setVisible(bool(why and why.chain))
        self.votes.setVisible(bool(why and why.votes))
        # A merge cannot cut a 2D mask, but another stage may.
        can_separate = ("joined", "one-mask") if snapshot.result.stage_record else ("joined",)
        self.keep_apart.setEnabled(bool(why and why.verdict in can_separate))
        self.join.setEnabled(bool(why and why.verdict in ("missed", "never-overlapped")))
        is_new, self._is_new_question = self._is_new_question, False
        if not why:
            return
        self.votes.show_votes(why.votes, snapshot.result.masks)
        self.chain.fill(_chain_columns(snapshot.explainer, why))
        if is_new and why.decision:
            navigation.select_decision(self.document, why.decision)
            decisions = [link.join.decision for link in why.chain]
            self.chain.mark(decisions.index(why.decision) if why.chain else None)
        elif is_new and why.stage_row is not None:
            self.document.selection.update(level=None, stage_row=why.stage_row)
        elif is_new:  # no decision caused it, so show the masks that the labels came from
            self.document.selection.update(
                outlined=tuple(dict.fromkeys(t.origin for t in why.traces))
            )

    def _on_picks_changed(self) -> None:
        self._worker.drop()
        self._is_new_question = True
        self.refresh()

    def _on_link_chosen(self, row: int) -> None:
        if (snapshot := self.live) and (why := self.answer.why):
            link = why.chain[row]
            navigation.select_decision(self.document, link.join.decision)
            self.details.setPlainText(
                f"{_supplied(snapshot.explainer, why, link)}\n\n{self.answer.details}"
            )

    def _pin(self, kind: Literal["join", "apart"]) -> None:
        if (snapshot := self.live) and (points := self.answer.points):
            pipeline, explainer = snapshot.workspace.pipeline, snapshot.explainer
            self.document.inputs.make_pin(lambda: pin_points(pipeline, explainer, kind, *points))
            navigation.select_site(self.document, points[2], decision=None)


def _traced(letter: str, trace: Trace) -> str:
    return f"{letter}: " + " ".join(step.text for step in trace.steps)


def _chain_columns(explainer: Explainer, why: Why) -> list[Column]:
    """From A at the top to B at the bottom."""
    joins, pairs = [link.join for link in why.chain], [(link.near, link.far) for link in why.chain]
    roles = [2 if link is why.weakest else link.join.decision == why.decision for link in why.chain]
    marks = Column("", np.array(roles, int), ("", "united", "weakest").__getitem__)
    return [*join_columns(explainer, joins, pairs), marks]


def _supplied(explainer: Explainer, why: Why, link: Link) -> str:
    """The 2D masks behind a link's overlap, and when each entered A's or B's group."""
    name, decision = explainer.masks.name, link.join.decision
    lines = [f"{explainer.report(decision.site).inequality(decision)}."]
    lines += [
        f"{name(share.source)} on {name(share.target)} supplied {share.points} of the overlap."
        for share in link.supplies[:_MOST_SUPPLIES]
        if share.points
    ]
    for mask, letter, trace in zip((link.near, link.far), "AB", why.traces, strict=True):
        if join := explainer.ancestry.first_union(mask, trace.origin):
            where = explainer.site_name(join.decision.site)
            lines.append(f"{name(mask)} met {letter}'s mask at {where}.")
    return "\n".join(lines)
