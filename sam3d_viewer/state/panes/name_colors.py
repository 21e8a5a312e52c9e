"""Colouring by name, and lighting a search's matches."""

import zlib
from collections import Counter

import numpy as np

from sam3d.common.arrays import Colors, Flags, Labels
from sam3d.common.swatches import GREY
from sam3d.scans.truth.classes import normal_name
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Rgb

_MOST_COLORS = 18
_OTHER = (96, 100, 112)


def name_table(snapshot: Snapshot) -> Colors:
    """(L, 3) the colour of each label's name."""
    colors = _colors(snapshot)
    table = np.full((snapshot.result.label_count, 3), GREY, np.uint8)
    for instance, name in snapshot.names.items():
        table[instance] = colors.get(normal_name(name.text), _OTHER)
    return table


def name_legend(snapshot: Snapshot) -> tuple[tuple[str, Rgb], ...]:
    """The names that have a colour, with how many instances bear each."""
    if not (names := snapshot.names):
        return (("Unnamed: choose Names → Suggest names, or type some", GREY),)
    spellings = {normal_name(name.text): name.text for name in names.values()}
    counts = Counter(normal_name(name.text) for name in names.values())
    colors = _colors(snapshot)
    entries = [(f"{spellings[n][:40]} ({counts[n]:,})", color) for n, color in colors.items()]
    if others := len(counts) - len(colors):
        entries.append((f"{others:,} more names", _OTHER))
    return (*entries, ("Unnamed", GREY))


def matched_flags(snapshot: Snapshot, labels: Labels) -> Flags | None:
    """Which of the scene's `labels` the search lights; None if there is no search."""
    return np.isin(labels, snapshot.matches) if snapshot.matches and not snapshot.site else None


def _colors(snapshot: Snapshot) -> dict[str, Rgb]:
    """For the names with the most vertices, largest first.

    A name's own text chooses its swatch, or the next free one, so that edits change few colours.
    """
    swatches, sizes = snapshot.explained.palette.swatches, Counter[str]()
    for instance, name in snapshot.names.items():
        sizes[normal_name(name.text)] += int(snapshot.result.sizes[instance])
    places: dict[str, int] = {}
    for text, _ in sizes.most_common(min(_MOST_COLORS, len(swatches))):
        start = zlib.crc32(text.encode(errors="replace"))
        candidates = ((start + step) % len(swatches) for step in range(len(swatches)))
        places[text] = next(place for place in candidates if place not in places.values())
    return {text: tuple(swatches[place].tolist()) for text, place in places.items()}
