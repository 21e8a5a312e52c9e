"""The current merge's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtWidgets import QComboBox, QLineEdit

from sam3d.common.arrays import UNLABELLED, Array, Flags
from sam3d.explain.report import MergeReport
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.decisions import NO_DECISIONS, Outcome, Vote
from sam3d.progress import Progress
from sam3d.stages.decisions import StageDecisions
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.debugging.decision_charts import (
    Partner,
    PartnersChart,
    RatioHistogram,
    ratio_counts,
)
from sam3d_viewer.panels.tables import VotesTable
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import boxed, column, label, row
from sam3d_viewer.widgets.table import Column, Table

_ALL = "any outcome"
_MERGE_OUTCOMES = tuple(outcome.words for outcome in Outcome)
_NO_MERGE = "This node is a frame, or moved up unchanged. Go up a level to see a merge."


@dataclass
class _Content:
    title: str
    counts: Array
    """(2, bins), from `ratio_counts`."""
    columns: list[Column] = field(default_factory=list)
    shown: Flags | None = None
    report: MergeReport | None = None
    row: int | None = None
    text: str = "Select a row to highlight its masks in the view."
    mask: str = ""
    partners: list[Partner] = field(default_factory=list)
    votes: tuple[Vote, ...] | None = None
    """None unless the rows are a last stage's own record."""
    outcome_names: Sequence[str] = _MERGE_OUTCOMES


class DecisionsPanel(ResultPanel[_Content]):
    """The table of the current merge's or the last stage's decisions, with charts or votes."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, "The current merge's decisions appear here.")
        self._content: _Content | None = None
        self._filters = _ALL, "", False
        self.title = label(role="heading")
        self.outcome = QComboBox()
        self.outcome.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._list_outcomes(_MERGE_OUTCOMES)
        self.search = QLineEdit(placeholderText="Mask, such as 168#10", clearButtonEnabled=True)
        self.scope = QComboBox()
        self.scope.addItems(["Ratios: this node", "Ratios: whole tree"])
        self.table = Table()
        self.explanation = label()
        self.explanation.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.histogram, self.partners = RatioHistogram(), PartnersChart()
        self.partners_title = label(role="hint", wrap=False)
        self.partners_title.setMinimumHeight(self.scope.sizeHint().height())
        self.votes = VotesTable(document)
        self._charts = boxed(
            row(
                (column(self.scope, self.histogram), 1),
                (column(self.partners_title, (self.partners, 1)), 1),
            )
        )
        self._charts.setMaximumHeight(190)
        filters = row(self.outcome, (self.search, 1))
        parts = (self.table, 3), self.explanation, (self._charts, 2), (self.votes, 2)
        self.set_content(column(self.title, filters, *parts))
        for signal in (self.outcome.activated, self.search.textChanged, self.scope.activated):
            signal.connect(self._on_filtered)
        self.table.chosen.connect(self._on_chosen)
        self.partners.chosen.connect(self._on_chosen)
        self.histogram.dragged.connect(self._on_dragged)
        document.selection.site_changed.connect(self.reload)
        document.selection.decision_changed.connect(self.refresh)
        document.selection.stage_row_changed.connect(self.refresh)
        document.selection.instance_changed.connect(self.refresh)

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Content:
        words, search, whole_tree = self._filters
        explainer, masks = snapshot.explainer, snapshot.result.masks
        if not snapshot.site and (record := snapshot.result.stage_record):
            return _record_content(snapshot, record, words)
        report, root = snapshot.report, snapshot.result.tree.shape.root
        if not report and not snapshot.site and explainer.junction(root):
            report = explainer.report(root)
        own = report.passes.decisions if report else NO_DECISIONS
        counts = ratio_counts(explainer.all_decisions[0] if whole_tree or not report else own)
        if not report:
            return _Content(explainer.site_name(snapshot.site or root), counts, text="")
        rows = report.decisions
        where = explainer.site_name(report.site)
        title = f"{where}: {rows.merged.sum():,} joins of {len(rows):,} pairs"
        shown = np.isin(rows.outcome, [o for o in Outcome if words in (_ALL, o.words)])
        if search:
            ids = np.unique([rows.source, rows.target]).tolist()
            exact = [mask for mask in ids if masks.name(mask) == search]
            named = exact or [mask for mask in ids if search in masks.name(mask)]
            shown &= np.isin(rows.source, named) | np.isin(rows.target, named)
        content = _Content(title, counts, _merge_columns(report, masks), shown, report)
        _add_selection(content, snapshot, report)
        return content

    def present(self, snapshot: Snapshot, content: _Content) -> None:
        self._content, is_record = content, content.votes is not None
        self._list_outcomes(content.outcome_names)
        self.title.setText(content.title[0].upper() + content.title[1:])
        self.table.hint = "No decision fits the filter." if content.columns else _NO_MERGE
        if self.has_new_rows:
            self.table.fill(content.columns, content.shown)
        self.table.mark(content.row)
        self.explanation.setText(content.text)
        self._charts.setVisible(not is_record)
        self.search.setEnabled(not is_record)
        self.votes.setVisible(is_record)
        self.votes.show_votes(content.votes or (), snapshot.result.masks)
        delta = (
            content.report.merge.criterion.delta if content.report else snapshot.result.params.delta
        )
        self.histogram.show_counts(content.counts, delta)
        self.partners_title.setText(f"Partners of {content.mask}" if content.mask else "Partners")
        self.partners.show_partners(content.partners, delta)

    def _list_outcomes(self, names: Sequence[str]) -> None:
        """Offer these outcomes as filters. A chosen filter that is not among them is cleared."""
        choices = [_ALL, *names]
        if choices != [self.outcome.itemText(i) for i in range(self.outcome.count())]:
            self.outcome.clear()
            self.outcome.addItems(choices)
            self.outcome.setCurrentText(self._filters[0])
            if self._filters[0] not in choices:
                self._on_filtered()

    def _on_filtered(self) -> None:
        search = self.search.text().strip(" …")
        self._filters = self.outcome.currentText(), search, self.scope.currentIndex() == 1
        self.reload()

    def _on_chosen(self, row: int) -> None:
        if not self.live or not self._content:
            return
        if report := self._content.report:
            navigation.select_decision(self.document, report.decision(row))
        else:
            self.document.selection.update(level=None, stage_row=row)

    def _on_dragged(self, delta: float) -> None:
        snapshot = self.document.snapshot
        stage = snapshot.result.stage if snapshot and not snapshot.site else None
        name = stage.merge.delta_parameter if stage and stage.merge else "delta"
        self.document.inputs.set_params(**{name: delta})


def _merge_columns(report: MergeReport, masks: MaskSet) -> list[Column]:
    rows, groups = report.decisions, report.group_sizes
    meaning = report.merge.criterion.ratio.meaning
    co_visible = (
        "σ over the source's points that have any match: the agreement where both clouds saw. "
        "Near 100% with a low ratio, the camera had turned."
    )
    group = "All the points that carry the {}'s id, on both sides"
    return [
        Column("Pass", rows.direction, "d", "1: the right cloud is the source. 2: the left."),
        Column("Source", rows.source, masks.brief_name, "Frame#label of the mask that chooses"),
        Column("Target", rows.target, masks.brief_name, "Frame#label of its partner"),
        Column("σ", rows.overlap, "d", "The source's points whose match carries the target"),
        Column("Ratio", rows.ratio, ".2f", f"What δ is tested against: {meaning}"),
        Column("Outcome", rows.outcome, lambda outcome: Outcome(outcome).words),
        Column("Co-visible\noverlap", report.seen_agreement, ".0%", co_visible),
        Column("Source size", rows.source_size, "d", "The source's points on its own side"),
        Column("Target size", rows.target_size, "d", "The target's points on its own side"),
        Column("Source group", groups[:, 0], "d", group.format("source")),
        Column("Target group", groups[:, 1], "d", group.format("target")),
    ]


def _add_selection(content: _Content, snapshot: Snapshot, report: MergeReport) -> None:
    """The selected decision in words, and the partners of its source or of the selected mask."""
    masks, rows, decision = snapshot.result.masks, report.decisions, snapshot.decision
    mask, merge = UNLABELLED, report.merge
    if decision:
        content.row = row = report.row_of(decision.direction, decision.source, decision.target)
        mask, groups = decision.source, report.group_sizes[row]
        content.text = (
            f"{report.inequality(decision)}. Where both saw, {decision.overlap} of "
            f"{report.seen[row]} agree. The groups hold {groups[0]} and {groups[1]} points."
        )
        if decision.outcome == Outcome.NOT_BEST:
            best = report.best_partner(decision)
            won = "its own points there" if best.target == mask else masks.brief_name(best.target)
            content.text += f" The best partner was {won}, with σ {best.overlap}."
    elif snapshot.selection.decision:
        content.text = "With these parameters the selected pair does not meet here."
    elif handle := snapshot.selection.instance:
        slot = masks.find(handle.mask) - merge.first_id
        mask = (
            int(merge.mask_to_label[slot]) if 0 <= slot < len(merge.mask_to_label) else UNLABELLED
        )
    if mask == UNLABELLED:
        return
    content.mask = masks.brief_name(mask)
    # Pass 1 may rename the mask, and its partners in pass 2 are listed under the new id.
    renamed = report.passes.first_mask_to_label
    itself = np.flatnonzero(renamed == renamed[mask - merge.first_id]) + merge.first_id
    for arrow, own, other in (("→", rows.source, rows.target), ("←", rows.target, rows.source)):
        involved = np.where(rows.direction == 2, np.isin(own, itself), own == mask) & (own != other)
        found = np.flatnonzero(involved)
        for best in found[np.argsort(-rows.overlap[found])][: PartnersChart.ROWS // 2].tolist():
            one = report.decision(best)
            text = f"{arrow} {masks.brief_name(other[best])}  {one.ratio:.2f}"
            content.partners.append(Partner(best, text, one.ratio, one.outcome == Outcome.JOINED))


def _record_content(snapshot: Snapshot, record: StageDecisions, words: str) -> _Content:
    explainer, row, names = snapshot.explainer, snapshot.selection.stage_row, record.outcome_names
    shown = np.isin(record.outcomes, [i for i, name in enumerate(names) if words in (_ALL, name)])
    where = explainer.site_name(explainer.last_site)
    title = f"{where}: {record.merged.sum():,} joins of {len(shown):,} pairs"
    columns = [Column(*own) for own in record.columns()]
    counts = ratio_counts(NO_DECISIONS)
    content = _Content(title, counts, columns, shown, votes=(), outcome_names=names)
    content.text = "Select a row to highlight its two groups in the view."
    if row is not None:
        content.row, content.votes, content.text = row, record.votes(row), record.describe(row)
    return content
