"""The open scan: its frames, what was assumed about it, and where its masks come from."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFileDialog, QFormLayout, QLineEdit, QWidget

from sam3d.batch.preflight import notes_on
from sam3d.errors import Sam3dError
from sam3d.masks import hardware
from sam3d.masks.source import published_models
from sam3d.scans import Scan, ScanOptions
from sam3d_viewer.panels.mask_controls import MaskControls
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import SPACING, column, label, narrow_combo, tooltip

_MOST_SKIPPED = 200
_FILE, _FOLDER = "Weights from a file…", "Masks from a folder…"


class ScanPanel(QWidget):
    """The panel for the open scan: its frames, its mask source and device, and its check."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.title = label("No scan is open", "heading")
        self.summary = label("Open one from the File menu, or drop its folder here.", "hint")
        self.frames = QLineEdit(placeholderText="START:STOP:STEP")
        self.frames.setToolTip(tooltip(ScanOptions.model_fields["frames"].description or ""))
        self.frames.editingFinished.connect(self._on_frames_edited)
        self.model = narrow_combo()
        self.model.activated.connect(self._on_model_chosen)
        self.device = narrow_combo()
        self.device.setToolTip(tooltip(ScanOptions.model_fields["device"].description or ""))
        self.device.activated.connect(lambda: self._reopen(device=self.device.currentData()))
        self._gpus: tuple[hardware.Gpu, ...] = ()
        self._surveying = document.workers.new(quiet=True)
        self.masks = MaskControls(document)
        self.findings = label(role="warning")
        self.notes = label(role="hint")
        form = QFormLayout()
        form.addRow("Frames", self.frames)
        form.addRow("Masks", self.model)
        form.addRow("Device", self.device)
        parts = self.title, self.summary, self.masks, form, self.findings, self.notes
        self.setLayout(column(*parts, None, margin=SPACING))
        document.scan.opened.connect(self._on_opened)
        document.scan.checked.connect(self._on_checked)
        document.workers.failed.connect(self._show_options)
        self._on_opened()

    def _on_opened(self) -> None:
        workspace = self._document.scan.workspace
        for widget in (self.frames, self.model, self.device):
            widget.setEnabled(workspace is not None)
        self.findings.hide()
        self.notes.setVisible(workspace is not None)
        if not workspace:
            return
        scan = workspace.scan
        self.title.setText(scan.path.name)
        self.title.setToolTip(tooltip(str(scan.path)))
        facts = [f"{len(scan.frames):,} of {scan.total_frames:,} frames", f"{scan.layout} layout"]
        facts += ["own mesh" if scan.mesh else "fused mesh", *["ground truth"] * bool(scan.truth)]
        kind = "A synthetic scene. " if workspace.is_synthetic else ""
        self.summary.setText(kind + ", ".join(facts) + ".")
        self._show_notes()
        self._show_options()
        if workspace.pipeline.source.running_model:
            self._surveying.submit(lambda _: hardware.survey(), self._on_surveyed)

    def _show_notes(self) -> None:
        if workspace := self._document.scan.workspace:
            notes = notes_on(workspace.pipeline, self._document.scan.check)
            self.notes.setText("\n".join([*notes, *_skipped(workspace.scan)]))

    def _on_surveyed(self, survey: hardware.GpuSurvey) -> None:
        self._gpus = survey.gpus
        self._show_devices()

    def _show_devices(self) -> None:
        assert self._document.scan.workspace
        chosen = self._document.scan.workspace.scan.options.device
        titles = {None: "Automatic", "cpu": "CPU"}
        titles |= {gpu.device: f"{gpu.name} ({gpu.device})" for gpu in self._gpus}
        titles.setdefault(chosen, str(chosen))
        self.device.clear()
        for device, title in titles.items():
            self.device.addItem(title, device)
        self.device.setCurrentIndex(list(titles).index(chosen))
        self.device.setEnabled(bool(self._document.scan.workspace.pipeline.source.running_model))

    def _show_options(self) -> None:
        if not (workspace := self._document.scan.workspace):
            return
        model, options = workspace.pipeline.source.running_model, workspace.scan.options
        self.frames.setText(options.frames or "")
        with QSignalBlocker(self.model):
            self.model.clear()
            for name, title in published_models().items():
                self.model.addItem(title, name)
            chosen = model.name if model else str(options.masks)
            if chosen not in published_models():
                self.model.addItem(Path(chosen).name, chosen)
            self.model.addItems([_FILE, _FOLDER])
            self.model.setCurrentIndex(self.model.findData(chosen))
        self._show_devices()

    def _on_checked(self) -> None:
        if check := self._document.scan.check:
            self.findings.setText("\n".join(check.findings))
            # A banner shows the findings of a misread scan.
            self.findings.setVisible(bool(check.findings) and not self._document.scan.is_misread)
            self._show_notes()
            if check.agreement is not None:
                agreement = f"Neighbouring depths agree to {check.agreement:.0%}."
                self.summary.setText(f"{self.summary.text()} {agreement}")

    def _on_frames_edited(self) -> None:
        if self.frames.isModified():
            self.frames.setModified(False)
            self._reopen(frames=self.frames.text())

    def _on_model_chosen(self) -> None:
        text, name = self.model.currentText(), self.model.currentData()
        if name in published_models():
            self._reopen(model=name, masks=None)
        elif text == _FILE and (path := QFileDialog.getOpenFileName(self, "SAM's weights")[0]):
            self._reopen(model=path, masks=None)
        elif text == _FOLDER and (path := QFileDialog.getExistingDirectory(self, "Masks")):
            self._reopen(masks=Path(path))
        else:
            self._show_options()

    def _reopen(self, **options: object) -> None:
        try:
            self._document.reopen(**options)
        except Sam3dError as error:
            self._document.workers.failed.emit(error)


def _skipped(scan: Scan) -> list[str]:
    lines = [f"Skipped frame {item.frame}: {item.reason}" for item in scan.skipped[:_MOST_SKIPPED]]
    more = len(scan.skipped) - _MOST_SKIPPED
    return lines + [f"{more:,} more were skipped; sam3d info lists them."] * (more > 0)
