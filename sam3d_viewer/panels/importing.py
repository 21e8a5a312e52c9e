"""The import dialog: a scan's parts and conventions, with a live picture of what they give."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QScrollArea, QWidget

from sam3d.common.settings import Context, declared
from sam3d.effects import Usage
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scans import ScanOptions, find_parts, is_scan, open_scan
from sam3d.scans.check import ScanCheck, check_scan
from sam3d.scans.surface import bare_surface
from sam3d.scans.up import estimate_up
from sam3d_viewer.state.background.open3d_jobs import render_views_in_subprocess
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.preview import rgb_cloud
from sam3d_viewer.viewport.camera import Vector, as_vector
from sam3d_viewer.viewport.content import Layer, Pane
from sam3d_viewer.viewport.style import Style
from sam3d_viewer.viewport.widget.canvas import Canvas
from sam3d_viewer.widgets.basics import boxed, button, column, label, row
from sam3d_viewer.widgets.form import SettingsForm
from sam3d_viewer.widgets.misfit import MisfitView

_FIRST = ("color_folder", "depth_folder", "poses", "intrinsics_file", "intrinsics", "depth_scale")
_FIRST_IF_BARE = ("mesh_scale", "views", "up")
_PREVIEW_FRAMES = 24


class _Trial(NamedTuple):
    layers: tuple[Layer, ...]
    up: Vector
    check: ScanCheck
    summary: str


class ImportDialog(QDialog):
    """A dialog for a scan's options, with a live preview. `options` holds what was accepted."""

    def __init__(self, parent: QWidget, path: Path, options: ScanOptions, style: Style) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Scan options: {path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        guessed = {} if is_scan(path) else find_parts(path)
        self.options = options.changed(
            **{k: v for k, v in guessed.items() if not getattr(options, k)}
        )
        self.workers = Workers(self)
        self._worker = self.workers.new()
        self._path, self._style = path, Style(background=style.background)
        self._better: dict[str, object] = {}
        is_bare = bool(bare_surface(path))
        self._context = Context(may_be_rendered=is_bare, may_have_photos=not is_bare)
        first = _FIRST_IF_BARE if is_bare else _FIRST
        settings = sorted(declared(ScanOptions), key=lambda setting: setting.name not in first)
        self.form = SettingsForm(settings)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(boxed(column(self.form, None)))
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        scroll.setMinimumWidth(400)
        self.form.edited.connect(lambda name, value: self._change({name: value}))
        self.canvas = Canvas()
        self.misfit = MisfitView()
        self.message = label()
        self.apply = button("Apply the fix", lambda: self._change(self._better))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.confirm = buttons.addButton(QDialogButtonBox.StandardButton.Open)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        for made in (self.apply, *buttons.buttons()):
            made.setProperty("autoDefault", False)  # Return ends an edit, not the dialog
        intro = label(
            "Name the parts that are not found by themselves. The picture follows.", "hint"
        )
        picture = column((self.canvas, 1), self.misfit, row((self.message, 1), self.apply))
        self.setLayout(
            column((row(column(intro, (scroll, 1)), (picture, 1)), 1), buttons, margin=10)
        )
        self.resize(1000, 620)
        self._change({})

    def done(self, result: int) -> None:
        self.workers.close()
        self.canvas.shutdown()
        super().done(result)

    def _change(self, values: dict[str, object]) -> None:
        try:
            options = self.options.changed(**values)
        except Sam3dError as error:
            self._on_stopped(error)
            return
        if values and options == self.options and self.confirm.isEnabled():
            return
        self.options = options
        self.form.show_values(options)
        self.form.disable(Usage(options, Params(), context=self._context).without_effect())
        self.message.setText("Reading the frames…")
        self.apply.hide()
        self._worker.submit(
            lambda progress: _try(self._path, options, progress), self._on_tried, self._on_stopped
        )

    def _on_tried(self, trial: _Trial) -> None:
        self._better = trial.check.better
        self.apply.setVisible(bool(self._better))
        self.message.setText(" ".join([trial.summary, *trial.check.findings]))
        self.misfit.show_misfit(trial.check.misfit)
        self.confirm.setEnabled(True)
        self.canvas.set_style(replace(self._style, up=trial.up))
        self.canvas.set_panes([Pane((layer,)) for layer in trial.layers])
        for layer in trial.layers:
            self.canvas.fit(normals=layer.geometry.normals)

    def _on_stopped(self, reason: Exception) -> None:
        self._worker.drop()
        self.message.setText(str(reason))
        self.confirm.setEnabled(False)
        self.misfit.hide()
        self.apply.hide()
        self.canvas.set_hint("There is nothing to show yet.")
        self.canvas.set_panes([])


def _try(path: Path, options: ScanOptions, progress: Progress) -> _Trial:
    render_views_in_subprocess(path, options, progress)
    scan = open_scan(path, options, progress=progress)
    check = check_scan(scan)
    summary = f"{len(scan.frames):,} usable frames, {len(scan.skipped):,} skipped."
    if check.agreement is not None:
        summary += f" Neighbouring depths agree to {check.agreement:.0%}."
    some = replace(scan, frames=scan.frames[:: -(-len(scan.frames) // _PREVIEW_FRAMES)])
    try:
        layers: tuple[Layer, ...] = (Layer(*rgb_cloud(some, progress)),)
    except Sam3dError:
        if not check.is_misread:
            raise
        layers = ()  # The check's finding says more than the error would.
    return _Trial(layers, as_vector(estimate_up(scan)), check, summary)
