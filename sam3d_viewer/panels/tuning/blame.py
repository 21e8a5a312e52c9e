"""The true instances that the result fails to match, and the step that lost each."""

from typing import NamedTuple

import numpy as np

from sam3d.blame import Blame, Cause, count_causes
from sam3d.progress import Progress
from sam3d.scans.truth.annotations import Truth
from sam3d.scoring.ap import match_instances
from sam3d_viewer.panels.base import DebouncedPanel
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.widgets.bars import Bar, BarChart
from sam3d_viewer.widgets.basics import boxed, button, column, label, row, tooltip
from sam3d_viewer.widgets.table import Column, Table

_COLORS: dict[Cause, Rgb] = {
    Cause.UNSEEN: (140, 148, 160),
    Cause.MASKS: (66, 110, 214),
    Cause.FLATTENING: (110, 180, 235),
    Cause.FUSED: (214, 72, 130),
    Cause.SPLIT: (240, 180, 50),
    Cause.DROPPED: (170, 110, 60),
    Cause.TRANSFER: (30, 170, 150),
    Cause.SEGMENTS: (120, 84, 200),
    Cause.LAST_STAGE: (232, 120, 50),
    Cause.EDIT: (110, 170, 60),
}
_NO_TRUTH = (
    "With ground truth, this names the step that lost each true instance. Choose it in the Score "
    "panel."
)
_CHOOSE = "Click a row to see the true outline beside the prediction."
_STEPS = (
    "The instance's best IoU after each step. For the frames it is the share that they saw, and "
    "for the masks and segments the most that they allow."
)


class _Content(NamedTuple):
    blames: tuple[Blame, ...]
    scored: int
    truth: Truth | None


class BlamePanel(DebouncedPanel[_Content]):
    """The panel with a chart of the causes, and a row for each true instance that failed."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Failed true instances appear here once there is a result.")
        self._blames: tuple[Blame, ...] = ()
        self._truth: Truth | None = None
        self._chosen: int | None = None
        self.heading = label(role="heading")
        self.no_truth = label(_NO_TRUTH, "hint")
        self.chart = BarChart()
        self.chart.setAccessibleName("Causes")
        self.chart.setToolTip(tooltip("How many each cause lost. Click one to list only those."))
        self.chart.marked_changed.connect(self._list)
        self.table = Table()
        self.table.setMinimumHeight(60)
        self.table.chosen.connect(self._on_chosen)
        self.text, self.steps = label(), label(role="hint")
        self.steps.setToolTip(tooltip(_STEPS))
        self.open = button("", self._open)
        self._failures = boxed(
            column(self.chart, (self.table, 1), self.text, row((self.steps, 1), self.open))
        )
        content = column(self.heading, self.no_truth, (self._failures, 1))
        content.addStretch(0)
        self.set_content(content)
        document.scan.opened.connect(self._on_opened)
        document.results.changed.connect(self._on_results_changed)
        document.selection.true_instance_changed.connect(self._on_true_instance_changed)
        document.display.classes_changed.connect(self.refresh)

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Content:
        result = snapshot.result
        if not (truth := result.scene.truth(snapshot.display.classes)):
            return _Content((), 0, None)
        blames = snapshot.workspace.blamer.blame(result, truth, progress)
        return _Content(blames, len(match_instances(result.labels, truth.labels).instances), truth)

    def present(self, snapshot: Snapshot, content: _Content) -> None:
        self._blames, scored, self._truth = content
        self.heading.setText(f"{len(self._blames)} of {scored} true instances have no IoU over 0.5")
        self.heading.setVisible(bool(self._truth))
        self.no_truth.setVisible(not self._truth)
        self._failures.setVisible(bool(self._blames))
        counts = count_causes(self._blames).items()
        self.chart.show_bars([Bar(c.words, count, _COLORS[c]) for c, count in counts if count])
        self._list()
        self._on_results_changed()

    def _list(self) -> None:
        blames, names = self._blames, self._truth.names if self._truth else {}
        instances, causes = [blame.instance for blame in blames], list(Cause)
        columns = [
            Column("Id", np.array([i.id for i in instances], int), "d", "The true instance's id."),
            *[Column("Class", np.array([names.get(i.id, "") for i in instances], str), str)]
            * bool(names),
            Column("Vertices", np.array([i.size for i in instances], int), ",d"),
            Column("Best IoU", np.array([i.best_iou for i in instances]), ".2f"),
            Column(
                "Cause",
                np.array([causes.index(blame.cause) for blame in blames], int),
                lambda place: causes[place].words,
                colors=np.array([_COLORS[blame.cause] for blame in blames], np.uint8),
            ),
        ]
        shown = np.array([self.chart.marked in (None, b.cause.words) for b in blames], np.bool_)
        self.table.fill(columns, shown)
        if names:
            self.table.resizeColumnToContents(1)
        self._explain()

    @property
    def _blame(self) -> Blame | None:
        return next((blame for blame in self._blames if blame.instance.id == self._chosen), None)

    def _explain(self) -> None:
        blame = self._blame
        self.table.mark(self._blames.index(blame) if blame else None)
        self.text.setText(blame.finding.text if blame else _CHOOSE)
        steps = (
            f"{step} {iou:.2f}".replace(" ", "\N{NO-BREAK SPACE}")
            for step, iou in (blame.ious.items() if blame else ())
        )
        self.steps.setText(" → ".join(steps))
        self.open.setText(_opening(blame) if blame else "")
        self.open.setVisible(bool(self.open.text()))

    def _on_opened(self) -> None:
        self._chosen = None

    def _on_true_instance_changed(self) -> None:
        """The row stays chosen once its decision is opened, which ends the outline."""
        if (chosen := self.document.selection.current.true_instance) is not None:
            self._chosen = chosen
            self._explain()

    def _on_results_changed(self) -> None:
        """What is about an earlier result is greyed."""
        for part in (self.heading, self.chart, self.text, self.open):
            part.setEnabled(self.live is not None)

    def _on_chosen(self, place: int) -> None:
        blame = self._blames[place]
        navigation.show_true_instance(self.document, blame.instance.id, blame.frame)

    def _open(self) -> None:
        if not (self.live and (blame := self._blame)):
            return
        document, finding = self.document, blame.finding
        if finding.decision:
            navigation.select_decision(document, finding.decision)
            navigation.show_selection(document)
            document.panel_requested.emit("Decisions")
        elif finding.stage_row is not None:
            document.selection.update(level=None, step="pooled", stage_row=finding.stage_row)
            navigation.show_selection(document)
            document.panel_requested.emit("Decisions")
        elif finding.masks:
            navigation.show_masks(document, finding.masks)
        elif finding.vertices:
            if finding.cause == Cause.SEGMENTS:
                document.display.update(color_mode="segment")
            navigation.ask_why(document, *finding.vertices)
        elif finding.site:
            navigation.select_site(document, finding.site)
        else:
            navigation.look_through_frame(document, blame.frame)


def _opening(blame: Blame) -> str:
    """What the button does; empty if there is nothing to open."""
    finding = blame.finding
    if finding.decision or finding.stage_row is not None:
        return "Open the decision"
    if finding.masks:
        return "Show the masks"
    if finding.vertices:
        return "Ask Why"
    if finding.site:
        return "Open the merge"
    return "" if blame.frame is None else "Look through its frame"
