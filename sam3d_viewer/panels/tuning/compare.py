"""Two labellings against each other: their metrics, what changed, and the decisions behind it."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QGridLayout,
    QScrollArea,
    QSizePolicy,
)

from sam3d.common.settings import declared
from sam3d.compare import Change, Flip
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scoring.metrics import METRICS
from sam3d_viewer.panels.base import DebouncedPanel
from sam3d_viewer.panels.tuning.compare_summary import (
    ComparisonSummary,
    compare_sides,
    flip_columns,
)
from sam3d_viewer.state import navigation
from sam3d_viewer.state.comparison import (
    ARRANGEMENTS,
    ComparedSide,
    Comparison,
    Labelling,
)
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.comparison import CHANGES
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import (
    Choices,
    boxed,
    button,
    column,
    label,
    row,
    tool_button,
    tooltip,
)
from sam3d_viewer.widgets.form import SettingsForm
from sam3d_viewer.widgets.number_grid import NumberGrid, ShareLegend
from sam3d_viewer.widgets.table import Column, Table

_INTRODUCTION = (
    "Keep the current result as A, then go on tuning: B follows the parameters. "
    "Either side can also be the ground truth, or a label file from another method."
)
_OPEN_FILE = "A label file…"
_CHANGE_TIPS = {
    Change.SAME: "In the main part of an instance, in both.",
    Change.SPLIT: "Left the bulk of its instance in A, to form one of B.",
    Change.JOINED: "Went, with the bulk of its instance in A, into a larger one.",
    Change.MOVED: "Left the bulk of its instance in A for another instance.",
    Change.GAINED: "Unlabelled in A.",
    Change.LOST: "Unlabelled in B.",
}


class ComparePanel(DebouncedPanel[ComparisonSummary | None]):
    """The panel that chooses sides A and B, and lists their metrics and flipped decisions."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Results can be compared here once there is one.")
        self._reading = document.workers.new()
        self._kept: Labelling | None = None
        self._files: dict[Path, Labelling] = {}
        self._offered: list[ComparedSide] = []
        self._flips: list[Flip] = []
        self._true_instances: list[Column] = []
        self._has_summary = False

        self.keep = button("Keep as A", self._keep, "Keep the current result, and go on tuning B.")
        self.swap = tool_button("swap-horizontal", "Swap A and B", self._swap)
        self.restore = tool_button(
            "restore", "Go back to the kept result's parameters and pins", self._restore
        )
        self.stop = tool_button("close", "Stop comparing", lambda: document.comparison.set(None))
        self.side_a, self.side_b, self.arrangement = QComboBox(), QComboBox(), QComboBox()
        self.arrangement.addItems(list(ARRANGEMENTS.values()))
        self.side_a.setPlaceholderText("Nothing yet")
        self.side_a.activated.connect(lambda place: self._on_side_chosen("a", place))
        self.side_b.activated.connect(lambda place: self._on_side_chosen("b", place))
        self.arrangement.activated.connect(
            lambda place: self._change(arrangement=list(ARRANGEMENTS)[place])
        )
        choices = QGridLayout()
        choices.setSpacing(4)
        choices.setColumnStretch(1, 1)
        boxes = {"A": self.side_a, "B": self.side_b, "Show": self.arrangement}
        for line, (title, box) in enumerate(boxes.items()):
            box.setAccessibleName(title)
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            choices.addWidget(label(title, wrap=False), line, 0)
            choices.addWidget(box, line, 1)

        self.metrics = NumberGrid(("A", "B"))
        self.shares = ShareLegend([(*CHANGES[change], _CHANGE_TIPS[change]) for change in CHANGES])
        self.heading = label(role="heading", wrap=False)
        self.heading.setMinimumWidth(40)
        self.heading.setToolTip(tooltip("Joins that only one side makes. Click one to open it."))
        self.lasting = QCheckBox("Lasting")
        self.lasting.setToolTip(tooltip("Only those whose masks no later merge unites anyway."))
        self.lasting.toggled.connect(self._list_flips)
        self.back = tool_button("arrow-u-left-top", "Back to the comparison", self._go_to_scene)
        self.table = Table()
        self.table.setMinimumHeight(64)
        self.table.chosen.connect(self._on_flip_chosen)
        self.ious = Table("No true instance of these classes is scored.")
        self.ious.setMinimumHeight(64)
        self.ious.chosen.connect(self._on_true_instance_chosen)
        self.lists = Choices({"ious": "True instances", "flips": "Decisions"})
        self.lists.chosen.connect(self._show_list)
        self._flip_list = boxed(
            column(row((self.heading, 1), self.lasting, self.back), (self.table, 1))
        )
        self._summary = boxed(
            column(
                self.metrics,
                self.shares,
                self.lists,
                (self.ious, 1),
                (self._flip_list, 1),
            )
        )
        self.introduction = label(_INTRODUCTION, "hint")
        self.delta = SettingsForm(s for s in declared(Params) if s.name == "delta")
        self.delta.edited.connect(lambda name, value: document.inputs.set_params(**{name: value}))
        buttons = row((self.keep, 1), self.swap, self.restore, self.stop)
        content = column(buttons, choices, self.delta, self.introduction, (self._summary, 1))
        content.addStretch(0)
        content.setSpacing(4)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(boxed(content))
        self.set_content(column(scroll))
        self._summary.hide()
        document.scan.opened.connect(self._on_opened)
        document.comparison.changed.connect(self._on_comparison_changed)
        document.comparison.sides_changed.connect(self.refresh)
        document.display.classes_changed.connect(self.refresh)
        document.inputs.changed.connect(self._on_inputs_changed)
        document.usage_changed.connect(self._on_usage_changed)
        document.selection.changed.connect(self._on_selection_changed)
        document.results.changed.connect(self._show_summary)

    def gather(self, snapshot: Snapshot, progress: Progress) -> ComparisonSummary | None:
        if not snapshot.comparison:
            return None
        return compare_sides(snapshot.comparison, snapshot, progress)

    def present(self, snapshot: Snapshot, content: ComparisonSummary | None) -> None:
        self._has_summary = content is not None
        self._flips = content.flips if content else []
        if content:
            a, b = content.metrics
            self.metrics.show_rows(
                [
                    (metric.label, metric.help, a.get(name, "–"), b.get(name, "–"))
                    for name, metric in METRICS.items()
                    if name in a | b
                ]
            )
            self.shares.show_shares(content.shares)
            self.table.hint = content.why_none
            self._list_flips()
            self._true_instances = content.true_instances
            self.ious.fill(content.true_instances)
            self._show_list()
        self._show_summary()

    def _show_list(self) -> None:
        """Without ground truth there is only the list of flips."""
        has_truth = bool(self._true_instances)
        shows_ious = has_truth and self.lists.buttons["ious"].isChecked()
        self.lists.setVisible(has_truth)
        self.ious.setVisible(shows_ious)
        self._flip_list.setVisible(not shows_ious)

    def _list_flips(self) -> None:
        shown = np.array([f.lasts or not self.lasting.isChecked() for f in self._flips], bool)
        self.heading.setText(f"{shown.sum():,} flipped")
        self.table.fill(flip_columns(self._flips) if shown.any() else [], shown)

    def _on_opened(self) -> None:
        self._reading.drop()
        self._kept, self._files, self._has_summary = None, {}, False
        self._on_comparison_changed()
        self._on_selection_changed()

    def _on_comparison_changed(self) -> None:
        workspace, comparison = self.document.scan.workspace, self.document.comparison.current
        offered: list[ComparedSide] = ["current", *filter(None, [self._kept])]
        if workspace and workspace.scan.truth:
            offered.append("truth")
        offered += [*self._files.values(), *(comparison.sides if comparison else ())]
        offered = self._offered = list(dict.fromkeys(offered))
        for box in (self.side_a, self.side_b):
            box.clear()
            box.addItems([*map(_name, offered), _OPEN_FILE])
        self.side_a.setCurrentIndex(offered.index(comparison.a) if comparison else -1)
        self.side_b.setCurrentIndex(offered.index(comparison.b) if comparison else 0)
        if comparison:
            self.arrangement.setCurrentText(ARRANGEMENTS[comparison.arrangement])
        for control in (self.swap, self.stop, self.side_b, self.arrangement):
            control.setEnabled(comparison is not None)
        self.introduction.setVisible(comparison is None)
        self._on_inputs_changed()
        self._show_summary()

    def _on_inputs_changed(self) -> None:
        inputs, kept = self.document.inputs.current, self._kept and self._kept.explained
        self.delta.show_values(inputs.params)
        self.restore.setEnabled(bool(kept and kept.inputs != inputs))

    def _on_usage_changed(self) -> None:
        self.delta.disable(self.document.usage.without_effect())

    def _on_selection_changed(self) -> None:
        selection = self.document.selection.current
        self.back.setEnabled(
            bool(selection.site or selection.decision or selection.step != "pooled")
        )

    def _show_summary(self) -> None:
        """It is greyed while it is about an earlier result or other sides."""
        self._summary.setVisible(self._has_summary and bool(self.document.comparison.current))
        for part in (self.metrics, self.shares, self.heading):
            part.setEnabled(self._is_summary_current)

    @property
    def _is_summary_current(self) -> bool:
        now = self.document.comparison.current
        then = self._presented.comparison if self._presented else None
        return bool(self.live and now and then and now.sides == then.sides)

    def _change(self, **values: object) -> None:
        comparison = self.document.comparison.current or Comparison("current")
        self.document.comparison.set(replace(comparison, **values))  # type: ignore[arg-type]
        self._go_to_scene()

    def _go_to_scene(self) -> None:
        self.document.selection.update(level=None, step="pooled", decision=None)

    def _keep(self) -> None:
        if snapshot := self.document.snapshot:
            self._kept = Labelling.of(snapshot.explained, "Kept result")
            self._change(a=self._kept, b="current")

    def _restore(self) -> None:
        if self._kept and self._kept.explained:
            self.document.inputs.set_method(self._kept.explained.inputs)

    def _swap(self) -> None:
        """The kept and the current result trade roles, so that it is still B that is tuned."""
        comparison, kept = self.document.comparison.current, self._kept
        if not comparison:
            return
        if kept and kept.explained and comparison.sides == (kept, "current"):
            if not self.document.results.is_stale:
                self._keep()
                self.document.inputs.set_method(kept.explained.inputs)
        else:
            self._change(a=comparison.b, b=comparison.a)

    def _on_side_chosen(self, side: Literal["a", "b"], place: int) -> None:
        if place < len(self._offered):
            self._change(**{side: self._offered[place]})
            return
        self._on_comparison_changed()  # the box goes back to its side until a file is read
        name = QFileDialog.getOpenFileName(self, "A label file", filter=prompts.LABEL_FILES)[0]
        if name and (snapshot := self.document.snapshot):
            path = Path(name)
            self._reading.submit(
                lambda _: Labelling.from_file(path, snapshot.result.scene),
                lambda labelling: self._on_read(side, path, labelling),
            )

    def _on_read(self, side: Literal["a", "b"], path: Path, labelling: Labelling) -> None:
        """A file that is read again replaces its earlier labels, on either side."""
        assert self.document.scan.workspace
        self.document.scan.workspace.label_files.add(path)
        old, self._files[path] = self._files.get(path), labelling
        comparison = self.document.comparison.current
        again = [name for name in "ab" if old and getattr(comparison, name, None) is old]
        self._change(**dict.fromkeys([side, *again], labelling))

    def _on_true_instance_chosen(self, place: int) -> None:
        navigation.show_true_instance(self.document, int(self._true_instances[0].values[place]))

    def _on_flip_chosen(self, place: int) -> None:
        """Select the flip's decision in the current result, which is what the other panels show."""
        comparison = self.document.comparison.current
        if not (self._is_summary_current and comparison):
            return
        flip = self._flips[place]
        decision = flip.decision_in("B" if comparison.b == "current" else "A")
        if decision:
            navigation.select_decision(self.document, decision)
        else:
            navigation.select_site(
                self.document, flip.join.site, decision=None, outlined=flip.masks
            )


def _name(side: ComparedSide) -> str:
    if isinstance(side, Labelling):
        return side.name
    return "Current result" if side == "current" else "Ground truth"
