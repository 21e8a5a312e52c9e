"""The commands that make edits. Each is one step to undo."""

from collections.abc import Sequence
from dataclasses import replace

from sam3d.common.arrays import UNLABELLED, Flags
from sam3d.editor import Editor
from sam3d.errors import Sam3dError
from sam3d_viewer.state.editing.draft import Draft, EditState, EditStep
from sam3d_viewer.state.editing.selecting import NOTHING_SELECTED, first_unchecked, of_instances


def make_instance(state: EditState) -> EditStep:
    editor = Editor(state.result)
    made = editor.make_instance(_selected(state))
    return _done(editor, [made], f"The selection is instance {made}.")


def add_to(state: EditState, instance: int) -> EditStep:
    if instance == UNLABELLED:
        raise Sam3dError("That place is unlabelled. Add the selection to an instance.")
    editor = Editor(state.result)
    editor.add(_selected(state), instance)
    return _done(editor, [instance], f"Added the selection to instance {instance}.")


def merge(state: EditState, instances: Sequence[int] | None = None) -> EditStep:
    """These instances, or else those that are clicked or mostly selected."""
    instances = instances or state.draft.instances(state.result)
    if len(set(instances)) < 2:
        raise Sam3dError("Select two or more instances: Shift+click adds one.")
    editor = Editor(state.result)
    kept = editor.merge(instances)
    return _done(editor, [kept], f"Merged {len(instances):,} instances into instance {kept}.")


def split(state: EditState, a: int, b: int) -> EditStep:
    """Cut the instance of two vertices in two, where the hierarchy parts them."""
    labels, editor = state.result.labels, Editor(state.result)
    if a == b or labels[a] != labels[b] or labels[a] == UNLABELLED:
        raise Sam3dError("Pick two points of one instance to split it.")
    proposal = state.selector().propose([b], [a])
    made = editor.make_instance(proposal.flags(proposal.grow_range[1]) & (labels == labels[a]))
    return _done(editor, [made], f"Split instance {made} from instance {labels[a]}.")


def unlabel(state: EditState) -> EditStep:
    editor = Editor(state.result)
    editor.unlabel(_selected(state))
    return _done(editor, [], f"Unlabelled {state.draft.size:,} vertices.")


def dissolve(state: EditState) -> EditStep:
    editor = Editor(state.result)
    editor.dissolve(_selected(state))
    return _done(editor, [], f"Gave {state.draft.size:,} vertices to their neighbours.")


def clear_dust(state: EditState) -> EditStep:
    editor = Editor(state.result)
    if not (count := editor.clear_dust()):
        raise Sam3dError("There is no dust.")
    left = f"{len(editor.result.by_size):,} instances are left."
    return _done(editor, [], f"Gave {count:,} vertices of dust to their neighbours. {left}")


def name(state: EditState, text: str | None) -> EditStep:
    """Name the selection. With no text, it keeps the name that is suggested for it."""
    editor = Editor(state.result)
    return _done(editor, _named(state, editor, text))


def toggle_checked(state: EditState) -> EditStep:
    editor = Editor(state.result)
    instances = _as_instances(state, editor)
    editor.check(instances, not state.result.checked.issuperset(instances))
    return _done(editor, instances)


def accept(state: EditState, text: str | None = None) -> EditStep:
    """Check the selection under this name or its suggested one, and go to the next instance."""
    editor = Editor(state.result)
    if state.draft.size:
        editor.check(_named(state, editor, text))
    return replace(first_unchecked(editor.result, state.skipped), edits=editor.edits)


def accept_names(state: EditState) -> EditStep:
    """Keep the suggested names of the selected instances, or with no selection all of them."""
    instances = state.draft.instances(state.result) if state.draft.size else state.result.by_size
    if not (names := _suggestions(state, instances)):
        raise Sam3dError("There is no suggested name to accept. Ctrl+N suggests names.")
    editor = Editor(state.result)
    editor.name(names)
    return EditStep(state.draft, editor.edits, f"Suggested names accepted: {len(names):,}.")


def _named(state: EditState, editor: Editor, text: str | None) -> list[int]:
    instances = _as_instances(state, editor)
    if text is not None:
        editor.name(dict.fromkeys(instances, text))
    elif state.draft.whole_instances(state.result):
        editor.name(_suggestions(state, instances))
    elif shown := state.name:
        editor.name({instances[0]: shown.text})
    return instances


def _suggestions(state: EditState, instances: Sequence[int]) -> dict[int, str]:
    names = state.snapshot.names
    known = (instance for instance in instances if instance in names)
    return {
        instance: names[instance].text for instance in known if names[instance].is_model_labelled
    }


def _selected(state: EditState) -> Flags:
    if not state.draft.size:
        raise Sam3dError(NOTHING_SELECTED)
    return state.draft.flags


def _as_instances(state: EditState, editor: Editor) -> list[int]:
    """The selected instances. Any other selection is first made one."""
    return state.draft.whole_instances(state.result) or [editor.make_instance(_selected(state))]


def _done(editor: Editor, selected: Sequence[int], message: str = "") -> EditStep:
    result = editor.result
    draft = of_instances(result, selected) if selected else Draft.of(result.scene)
    return EditStep(draft, editor.edits, message)
