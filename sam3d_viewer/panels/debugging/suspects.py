"""The few decisions that are worth a look."""

from sam3d.explain import Explainer, pin_suspect
from sam3d.explain.causes.fixes import PinPoints
from sam3d.explain.photos import photos_of
from sam3d.explain.suspects import MOST_PER_KIND, Suspect, SuspectKind
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.debugging.photo_list import PhotoList
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import Choices, button, column, label, row

_KINDS: dict[SuspectKind, str] = {
    "close-call": "Close calls",
    "contradiction": "Contradictions",
    "bridge": "Bridges",
    "miss": "Misses",
}


class SuspectsPanel(ResultPanel[list[Suspect]]):
    """The list of doubtful decisions, each with a pin that would fix it."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Decisions that are worth a look appear here.")
        self.suspects: list[Suspect] = []
        self._kind = ""
        self.kinds = Choices({"": "All", **{str(kind): title for kind, title in _KINDS.items()}})
        self.kinds.chosen.connect(self._on_kind_chosen)
        self.list = PhotoList(document)
        self.list.chosen.connect(self._on_chosen)
        self.hint = label(role="hint")
        self.open = button("Open the decision", self._open, "Go to its merge, and select it there")
        self.pin_button = button("Pin", self._pin)
        tools = row((self.hint, 1), self.open, self.pin_button)
        self.set_content(column(self.kinds, (self.list, 1), tools))

    def gather(self, snapshot: Snapshot, progress: Progress) -> list[Suspect]:
        return snapshot.explainer.suspects

    def present(self, snapshot: Snapshot, content: list[Suspect]) -> None:
        explainer = snapshot.explainer
        if not any(suspect.kind == self._kind for suspect in content):
            self._kind = ""
            self.kinds.buttons[""].setChecked(True)
        self.suspects = [suspect for suspect in content if self._kind in ("", suspect.kind)]
        rows = [(_text(explainer, one), photos_of(explainer, *one.masks)) for one in self.suspects]
        self.list.fill(explainer, rows)
        for kind, title in _KINDS.items():
            count = sum(suspect.kind == kind for suspect in content)
            self.kinds.buttons[kind].setText(
                f"{title} {count}{'+' * (count == MOST_PER_KIND[kind])}"
            )
            self.kinds.buttons[kind].setVisible(count > 0)
        self.hint.setText(
            "Most serious first. Click one to see it." if content else "Nothing looks doubtful."
        )
        self.open.hide()
        self.pin_button.hide()

    def _on_kind_chosen(self, kind: str) -> None:
        self._kind = kind
        if snapshot := self._presented:
            self.present(snapshot, snapshot.explainer.suspects)

    def _on_chosen(self, row: int) -> None:
        if snapshot := self.live:
            suspect = self.suspects[row]
            navigation.show_masks(self.document, suspect.masks, suspect.stage_row)
            self.hint.clear()
            self.open.setVisible(suspect.decision is not None)
            self.pin_button.setText(PinPoints("apart" if suspect.is_join else "join").title)
            self.pin_button.setVisible(max(suspect.masks) < len(snapshot.result.masks))

    def _open(self) -> None:
        row = self.list.currentRow()
        if self.live and row >= 0 and (decision := self.suspects[row].decision):
            navigation.select_decision(self.document, decision)
            navigation.show_selection(self.document)

    def _pin(self) -> None:
        if (snapshot := self.live) and self.list.currentRow() >= 0:
            suspect, pipeline = self.suspects[self.list.currentRow()], snapshot.workspace.pipeline
            self.document.inputs.make_pin(
                lambda: pin_suspect(pipeline, snapshot.explainer, suspect)
            )
            self.document.selection.update(level=None, decision=None)


def _text(explainer: Explainer, suspect: Suspect) -> str:
    where = f" ({explainer.site_name(suspect.decision.site)})" if suspect.decision else ""
    return f"{suspect.text}{where}."
