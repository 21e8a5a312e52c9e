"""The commands that change the selection."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from sam3d.common.arrays import Flags
from sam3d.errors import Sam3dError
from sam3d.result import Result
from sam3d_viewer.state.editing.draft import Aim, Draft, EditState, EditStep, central_vertex
from sam3d_viewer.state.editing.strokes import Projection, Stroke

NOTHING_SELECTED = "Nothing is selected. Click an object first."
_PROTECTED = "Checked instances are protected. Click one to select it, or press Shift+U."


def keep(state: EditState) -> EditStep:
    return EditStep(state.draft)


def clear(state: EditState) -> EditStep:
    return EditStep(Draft.of(state.result.scene))


def click(state: EditState, vertex: int, aim: Aim = "") -> EditStep:
    """Select the object at a vertex: its instance if that was edited, and else a proposal."""
    step = add_click(replace(state, draft=Draft.of(state.result.scene)), vertex)
    return EditStep(step.draft.without_history(), aim=aim)


def add_click(state: EditState, vertex: int) -> EditStep:
    old, labels = state.draft, state.result.labels
    if labels[vertex] in state.result.edited and not (old.flags & (labels == labels[vertex])).any():
        return EditStep(replace(_after(old), taken=old.taken | (labels == labels[vertex])))
    inside, outside = _with(old.inside, vertex), _without(old.outside, vertex)
    new = _proposing(state, replace(_after(old), inside=inside, outside=outside))
    if old.erased[vertex]:
        new = replace(new, erased=old.erased & ~_part_at(state, vertex))
    return EditStep(new)


def exclude_click(state: EditState, vertex: int) -> EditStep:
    """Take the part at a vertex out of the selection."""
    old, labels = state.draft, state.result.labels
    if not old.size:
        raise Sam3dError(NOTHING_SELECTED)
    inside, outside = _without(old.inside, vertex), _with(old.outside, vertex)
    new = _proposing(state, replace(_after(old), inside=inside, outside=outside))
    if old.taken[vertex] or old.painted[vertex]:
        part = labels == labels[vertex]
        if not (part <= old.taken).all() or (old.flags <= part).all():  # no whole one of several
            part = _part_at(state, vertex)
        new = replace(new, taken=old.taken & ~part, painted=old.painted & ~part)
    return EditStep(new)


def resize(state: EditState, steps: int) -> EditStep:
    """Go up the hierarchy by so many visible steps, or down if that is negative."""
    old, draft = state.draft, _after(state.draft)
    if not old.size:
        raise Sam3dError(NOTHING_SELECTED)
    way = 1 if steps > 0 else -1
    if not old.inside:
        draft = replace(draft, inside=(old.heart,), outside=_without(old.outside, old.heart))
    proposal = state.selector().propose(draft.inside, draft.outside)
    low, high = proposal.grow_range
    grow = min(max(old.grow, low), high) if old.inside else -way + (low if way > 0 else high)
    if not old.inside and way < 0:  # from here on, the hierarchy alone says what is selected
        draft = replace(draft, taken=np.zeros_like(old.taken))
    trimmed, new, left = _trimming(state, draft), old, abs(steps)
    while left and low <= (grow := grow + way) <= high:
        tried = replace(draft, proposed=trimmed(proposal.flags(grow)), grow=grow)
        if (tried.size - new.size) * way > 0:
            new, left = tried, left - 1
    end = "larger" if way > 0 else "smaller"
    return EditStep(new, message=f"The hierarchy has nothing {end} here." if new is old else "")


def stroke(state: EditState, drawn: Stroke, picture: Projection, aim: Aim = "") -> EditStep:
    """A brush takes every unit that it touches, and a lasso those that lie mostly in it."""
    old, tools, result = state.draft, state.tools, state.result
    in_reach = picture.is_within if tools.reaches_hidden else picture.is_seen
    flags = picture.under(drawn) & in_reach
    if tools.unit != "vertices":
        units = result.segments
        if tools.unit == "instances":
            units = np.where(result.labels >= 0, result.labels, result.label_count + units)
        count = int(units.max()) + 1
        least = 0 if drawn.radius else np.bincount(units[in_reach], minlength=count) / 2
        flags = (np.bincount(units[flags], minlength=count) > least)[units]
    if drawn.removes:
        return EditStep(replace(_after(old), erased=old.erased | flags))
    free = flags & (~state.protected | old.taken)
    new = replace(_after(old), painted=old.painted | free, erased=old.erased & ~free)
    message = _PROTECTED if flags.any() and not free.any() else ""
    return EditStep(new, message=message, aim="" if old.size else aim)


def instances(state: EditState, ids: Collection[int], aim: Aim = "photo") -> EditStep:
    return EditStep(of_instances(state.result, ids), aim=aim)


def unchecked(state: EditState) -> EditStep:
    """Everything that is not in a checked instance, labelled or not."""
    result = state.result
    return EditStep(Draft.of(result.scene, ~np.isin(result.labels, list(result.checked))))


def next_unchecked(state: EditState, way: int = 1) -> EditStep:
    """The unchecked instance after the selected one by falling size, round and round."""
    result, order = state.result, state.result.by_size[::way]
    here = state.draft.instances(result)[:1]
    if not here or (way > 0 and here[0] in result.checked):
        return first_unchecked(result, state.skipped)
    start = order.index(here[0]) + 1
    step = _first_of(result, order[start:] + order[:start])
    return replace(step, skipped=frozenset(here if way > 0 else ()))


def first_unchecked(result: Result, skipped: Collection[int]) -> EditStep:
    """The largest unchecked instance. Those that were skipped come last."""
    return _first_of(result, sorted(result.by_size, key=lambda label: label in skipped))


def of_instances(result: Result, ids: Collection[int]) -> Draft:
    return replace(Draft.of(result.scene, np.isin(result.labels, list(ids))), is_list=True)


def _first_of(result: Result, order: list[int]) -> EditStep:
    if waiting := [label for label in order if label not in result.checked]:
        return EditStep(of_instances(result, waiting[:1]), aim="view")
    return EditStep(Draft.of(result.scene), message="Every instance is checked.")


def _after(old: Draft) -> Draft:
    """The start of a click or a stroke, which makes the selection one object."""
    return replace(old, previous=old, is_list=False)


def _proposing(state: EditState, draft: Draft) -> Draft:
    if not draft.inside:
        return replace(draft, proposed=np.zeros_like(draft.proposed))
    proposal = state.selector().propose(draft.inside, draft.outside)
    return replace(draft, proposed=_trimming(state, draft)(proposal.flags(draft.grow)))


def _trimming(state: EditState, draft: Draft) -> Callable[[Flags], Flags]:
    """What fits a proposal to the edits.

    It takes from a protected instance only if that was clicked. Dust that was cleared goes with
    its neighbours, unless it was clicked.
    """
    labels, clicks = state.result.labels, list(draft.inside)
    free = ~state.protected | np.isin(labels, labels[clicks])
    follows = state.result.edit_layer.follows
    if (follows[clicks] != clicks).any():
        return lambda flags: flags & free
    return lambda flags: flags[follows] & free


def _part_at(state: EditState, vertex: int) -> Flags:
    """The object at a vertex, without the far side of the selection."""
    draft, points = state.draft, state.result.points
    held = np.flatnonzero(draft.flags)
    others = set(draft.inside)
    if len(held):
        distances = np.linalg.norm(points[held] - points[vertex], axis=1)
        far = np.zeros_like(draft.flags)
        far[held[distances >= np.median(distances)]] = True
        others.add(central_vertex(draft.scene, far))
    return state.selector().propose([vertex], others - {vertex}).flags()


def _with(clicks: tuple[int, ...], vertex: int) -> tuple[int, ...]:
    return (*_without(clicks, vertex), vertex)


def _without(clicks: tuple[int, ...], vertex: int) -> tuple[int, ...]:
    return tuple(click for click in clicks if click != vertex)
