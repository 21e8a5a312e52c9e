"""The rows of the table of instances."""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.table import Column

SMALL_VERTICES = 20


class Listing(NamedTuple):
    """The instances of the scene or of a node, largest first."""

    labels: Array
    """(R,) each row's label."""
    columns: list[Column]
    shown: Flags
    """(R,) which rows are listed."""


def list_instances(snapshot: Snapshot, show_small: bool, is_editing: bool) -> Listing:
    """Edit mode lists every instance, and leaves out what only explains the method."""
    result, site, masks = snapshot.result, snapshot.site, snapshot.result.masks
    sizes = np.bincount(snapshot.explainer.labels(site) + 1)[1:]
    labels = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    is_edited = np.isin(labels, [] if site else list(result.edited))
    is_geometry = result.is_geometry_only(labels)
    shown = (show_small or is_editing) | ~is_geometry | (sizes[labels] >= SMALL_VERTICES)
    colors = snapshot.table[labels]
    if site:
        columns = [
            Column("Mask", labels, masks.brief_name, "Named after its first 2D mask", colors)
        ]
    else:
        columns = [Column("Instance", labels, str, "Its id in every file", colors)]
        columns += _by_hand(snapshot, labels, is_editing)
    columns.append(Column("Voxels" if site else "Vertices", sizes[labels], ",d"))
    if not is_editing:
        members = np.bincount(snapshot.mask_to_label[: len(masks)] + 1, minlength=len(sizes) + 1)
        columns.append(Column("2D masks", members[labels + 1], ",d"))
    if result.confidence is not None and not site:
        tip = "How well its views agree. An edited instance has 1"
        columns.append(Column("Confidence", result.confidence[labels], ".2f", tip))
    is_hidden = np.isin(labels, [snapshot.label_of(handle) for handle in snapshot.display.hidden])
    notes = np.select([is_hidden, is_edited, is_geometry & (not is_editing)], [3, 2, 1])
    columns.append(Column("", notes, ("", "geometry only", "edited", "hidden").__getitem__))
    return Listing(labels, columns, shown)


def _by_hand(snapshot: Snapshot, labels: Array, is_editing: bool) -> list[Column]:
    """The checked marks and the names, each if there are any or may soon be."""
    result, columns = snapshot.result, []
    if result.checked or is_editing:
        is_checked = np.isin(labels, list(result.checked))
        columns.append(Column("✓", is_checked, ("", "✓").__getitem__, "Checked by you"))
    if snapshot.names or is_editing:
        names = [snapshot.names.get(label) for label in labels.tolist()]
        texts = sorted({"", *(name.text for name in names if name)}, key=str.casefold)
        ranks = {text: rank for rank, text in enumerate(texts)}
        codes = np.array([ranks[name.text if name else ""] for name in names], int)
        is_suggested = np.array([bool(name and name.is_model_labelled) for name in names], bool)
        tip = "A name in italics is model-labelled"
        columns.append(Column("Name", codes, texts.__getitem__, tip, italic=is_suggested))
    return columns
