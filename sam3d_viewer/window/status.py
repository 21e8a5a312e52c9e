"""The status bar: the result in numbers, and whatever is under way."""

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from sam3d.scoring.sizes import count_instances, labelled_share
from sam3d_viewer.state.background.compiling import compile_watch
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import SPACING, button, label

_POLL_MS = 100
_COMPILING = "Compiling kernels, on the first start only"


class StatusBar(QStatusBar):
    """The status bar: counts of what is on show, and the progress of background work."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._counting = document.workers.new(quiet=True)
        self._polls = 0
        self.counts = label(wrap=False)
        self.task = label(role="hint", wrap=False)
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setMaximumWidth(160)
        self.cancel = button("Cancel", document.workers.cancel)
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        self.setSizeGripEnabled(False)
        self.counts.setIndent(SPACING)
        self.addWidget(self.counts)
        for widget in (self.task, self.progress_bar, self.cancel):
            self.addPermanentWidget(widget)
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self._poll)
        timer.start()
        document.results.changed.connect(self._count)
        document.selection.level_changed.connect(self._count)
        document.selection.site_changed.connect(self._on_site_changed)
        document.display.whole_level_changed.connect(self._count)
        self._poll()

    def _on_site_changed(self) -> None:
        if not self._document.display.current.whole_level:
            self._count()

    def _count(self) -> None:
        if snapshot := self._document.snapshot:
            self._counting.submit(lambda _: _describe(snapshot), self.counts.setText)
        else:
            self._counting.drop()
            shown, workspace = self._document.results.shown, self._document.scan.workspace
            if workspace and isinstance(shown, Preview):
                total = len(workspace.scan.frames)
                self._counting.submit(
                    lambda _: _describe_preview(shown, total), self.counts.setText
                )
            else:
                self.counts.clear()

    def _poll(self) -> None:
        status, is_stale = self._document.workers.status, self._document.results.is_stale
        self._polls = self._polls + 1 if status or is_stale else 0
        task, done, total = status or ("Updating", 0, 0)
        is_slow, is_compiling = self._polls > 1, compile_watch.is_compiling
        if total > 1e6:
            task += f": {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        elif total:
            task += f": {done:,} of {total:,}"
        self.task.setText(_COMPILING if is_compiling else task if is_slow else "")
        self.counts.setEnabled(not (is_stale and is_slow))
        self.progress_bar.setVisible(is_slow or is_compiling)
        self.cancel.setVisible(is_slow)
        self.progress_bar.setMaximum(1000 if total and not is_compiling else 0)
        self.progress_bar.setValue(round(1000 * done / max(total, 1)))


def _describe_preview(preview: Preview, frame_count: int) -> str:
    if not (ready := frame_count - len(preview.missing)):
        return "Masks are yet to be computed"
    return (
        f"{count_instances(preview.labels):,} instances so far  ·  "
        f"masks of {ready:,} of {frame_count:,} frames reach {preview.reached_share:.0%}"
    )


def _describe(snapshot: Snapshot) -> str:
    """Counts for the nodes on show, or else for the scene."""
    result, nodes = snapshot.result, snapshot.nodes
    labels = np.concatenate([node.labels for node in nodes]) if nodes else result.labels
    geometry_only = count_instances(labels[result.is_geometry_only(labels)])
    counts = f"{count_instances(labels) - geometry_only:,} "
    counts += f"masks at level {nodes[0].level}" if nodes else "instances"
    counts += f" and {geometry_only:,} of geometry only" if geometry_only else ""
    share = f"{labelled_share(labels):.0%} labelled"
    if not nodes and result.stage and result.labelled_share != labelled_share(labels):
        share += f" ({result.labelled_share:.0%} before {result.stage.kind.phrase})"
    return f"{counts}  ·  {share}  ·  updated in {snapshot.explained.seconds * 1000:,.0f} ms"
