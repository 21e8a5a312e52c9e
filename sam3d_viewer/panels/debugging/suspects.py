"""The few decisions that are worth a look."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QListWidgetItem

from sam3d.explain import pin_suspect
from sam3d.explain.suspects import MOST_PER_KIND, Suspect
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.tables import short_place
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import Choices, button, column, label, row, text_list

_KINDS = {"contradiction": "Contradictions", "bridge": "Bridges", "miss": "Misses"}


class SuspectsPanel(ResultPanel[list[Suspect]]):
    """The list of doubtful decisions, each with a pin that would fix it."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Decisions that are worth a look appear here.")
        self.suspects: list[Suspect] = []
        self._kind = ""
        self.kinds = Choices({"": "All", **_KINDS})
        self.kinds.chosen.connect(self._on_kind_chosen)
        self.list = text_list()
        self.list.currentRowChanged.connect(self._on_chosen)
        self.hint = label(role="hint")
        self.pin_button = button("Pin", self._pin)
        self.set_content(column(self.kinds, (self.list, 1), row((self.hint, 1), self.pin_button)))

    def gather(self, snapshot: Snapshot, progress: Progress) -> list[Suspect]:
        return snapshot.explainer.suspects

    def present(self, snapshot: Snapshot, content: list[Suspect]) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
        self.suspects = [suspect for suspect in content if self._kind in ("", suspect.kind)]
        for suspect in self.suspects:
            where = short_place(snapshot.explainer, suspect.decision.site)
            self.list.addItem(
                QListWidgetItem(f"{snapshot.result.masks.brief(suspect.text)} ({where})")
            )
        for (kind, title), most in zip(_KINDS.items(), MOST_PER_KIND, strict=True):
            count = sum(suspect.kind == kind for suspect in content)
            self.kinds.buttons[kind].setText(f"{title} {count}{'+' * (count == most)}")
        self.hint.setText(
            "Most serious first. Click one to see it."
            if self.suspects
            else "Nothing looks doubtful."
        )
        self.pin_button.hide()

    def _on_kind_chosen(self, kind: str) -> None:
        self._kind = kind
        if snapshot := self._presented:
            self.present(snapshot, snapshot.explainer.suspects)

    def _on_chosen(self, row: int) -> None:
        if row >= 0 and (snapshot := self.live):
            suspect = self.suspects[row]
            navigation.select_decision(self.document, suspect.decision)
            self.hint.setText(" and ".join(map(snapshot.result.masks.brief_name, suspect.masks)))
            self.pin_button.setText("Join them" if suspect.kind == "miss" else "Keep them apart")
            self.pin_button.setVisible(max(suspect.masks) < len(snapshot.result.masks))

    def _pin(self) -> None:
        if (snapshot := self.live) and self.list.currentRow() >= 0:
            suspect, pipeline = self.suspects[self.list.currentRow()], snapshot.workspace.pipeline
            self.document.inputs.make_pin(
                lambda: pin_suspect(pipeline, snapshot.explainer, suspect)
            )
