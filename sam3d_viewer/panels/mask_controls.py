"""The Scan panel's presets, and its buttons that start and stop the masks."""

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QWidget

from sam3d.batch.estimates import Estimate, duration, estimate_preset, gigabytes
from sam3d.presets import PRESETS
from sam3d.progress import Progress
from sam3d_viewer.state import masking
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.prefetch import pause
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.widgets.basics import SPACING, button, column, label, row, tooltip


class MaskControls(QWidget):
    """Each preset with its time and download, what is still to do, and the buttons for it."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._estimating = document.workers.new(quiet=True)
        self._group = QButtonGroup(self)
        self.presets = {name: QRadioButton(name.capitalize()) for name in PRESETS}
        self.costs = {name: label(role="hint") for name in PRESETS}
        grid = QGridLayout()
        grid.setHorizontalSpacing(SPACING)
        grid.setVerticalSpacing(1)
        grid.setColumnStretch(1, 1)
        for line, (name, choice) in enumerate(self.presets.items()):
            self._group.addButton(choice)
            choice.clicked.connect(lambda _=False, name=name: masking.choose_preset(document, name))
            grid.addWidget(choice, line, 0)
            grid.addWidget(self.costs[name], line, 1)
        self.estimate = label()
        self.compute = button("Compute masks", lambda: masking.compute(document))
        self.compute.setProperty("role", "primary")
        self.keep = button(
            "Stop",
            document.results.keep_masks,
            "Make a result of the frames that have masks. It can be saved, exported and edited, "
            "and the rest can be computed later.",
        )
        self.setLayout(column(grid, self.estimate, row(self.compute, self.keep)))
        results = document.results
        document.scan.opened.connect(self._on_opened)
        for signal in (results.changed, results.masking_started, results.stopped):
            signal.connect(self._show_state)
        document.scan.opening_changed.connect(self._show_state)
        self._show_state()

    def _on_opened(self) -> None:
        assert self._document.scan.workspace
        scan = self._document.scan.workspace.scan

        def estimate(progress: Progress) -> dict[str, Estimate]:
            pause(progress)
            return {name: estimate_preset(scan, preset) for name, preset in PRESETS.items()}

        self._estimating.submit(estimate, self._show_costs)

    def _show_costs(self, estimates: dict[str, Estimate]) -> None:
        for name, estimate in estimates.items():
            download = estimate.model.download_bytes
            text = f"{duration(estimate.seconds)}, {estimate.frame_count:,} frames"
            self.costs[name].setText(
                f"{text}, {gigabytes(download)} to download" if download else text
            )
            tip = f"{PRESETS[name].summary} {estimate} Frames that have masks take no time."
            for widget in (self.presets[name], self.costs[name]):
                widget.setToolTip(tooltip(tip))

    def _show_state(self) -> None:
        document = self._document
        workspace, shown = document.scan.workspace, document.results.shown
        self.setVisible(workspace is not None)
        if not workspace:
            return
        if not document.scan.is_opening:
            chosen = masking.current_preset(document)
            self._group.setExclusive(False)  # so that none may be checked
            for name, choice in self.presets.items():
                choice.setChecked(name == chosen)
            self._group.setExclusive(True)
        is_masking, is_preview = document.results.is_masking, isinstance(shown, Preview)
        count = len(shown.missing) if isinstance(shown, Preview) else workspace.frames_left_out
        self.estimate.setVisible(count > 0)
        self.compute.setVisible(count > 0 and not is_masking)
        self.compute.setEnabled(masking.can_compute(document))
        self.compute.setText("Compute masks" if is_preview else "Compute the rest")
        self.keep.setVisible(masking.can_keep(document))
        self.keep.setEnabled(not document.scan.is_opening)
        self.keep.setText("Stop" if is_masking else "Use those so far")
        if model := workspace.pipeline.source.running_model:
            frames = "frame" if count == 1 else "frames"
            state = f"need{'s' * (count == 1)} masks" if is_preview else "left out"
            text = (
                f"{count:,} {frames} {state}: about {duration(Estimate(model, count).seconds)} "
                f"with {model.title} on {model.device.upper()}."
            )
            self.estimate.setText(f"{text} {model.device_note}".strip())
        elif count:
            self.estimate.setText(f"{count:,} of the frames need masks.")
