"""Changing a result's instances by hand."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sam3d.common.arrays import UNLABELLED, Flags
from sam3d.edits.dust import DUST_M2, find_dust
from sam3d.edits.edit import Edit, EditKind
from sam3d.edits.layer import editable
from sam3d.errors import Sam3dError
from sam3d.result import Result

_DUST_ROUNDS = 4
"""A floating speck that goes to two neighbours leaves stray pieces for another round."""


class Editor:
    """Makes edits, one after another. `result` always has them all.

    A selection is one flag per vertex, as `Pipeline.select` gives, or a list of vertices. An
    instance that has been edited, named or checked keeps its id and its vertices from then on,
    whatever the parameters.
    """

    def __init__(self, result: Result) -> None:
        self.result = result

    @property
    def edits(self) -> tuple[Edit, ...]:
        """For `Pipeline.run`, or a `Project`."""
        return self.result.edits

    def make_instance(self, selection: ArrayLike) -> int:
        """Make the selection one instance, and return its id.

        If most of it is one whole instance, that instance grows and keeps its id. If most of it is
        the greater part of a named instance, it takes that name.
        """
        flags, result = self._flags(selection), self.result
        inside, name = result.sizes_within(flags), None
        for main in np.flatnonzero(2 * inside > flags.sum()).tolist():
            if inside[main] == result.sizes[main]:
                self._assign("add", main, flags)
                return int(main)
            name = result.names.get(main) if 2 * inside[main] > result.sizes[main] else None
        self._assign("make", result.label_count, flags, name)
        return result.label_count

    def add(self, selection: ArrayLike, instance: int) -> None:
        """Add the selection to an instance."""
        self._assign("add", instance, self._flags(selection) | self._vertices([instance]))

    def merge(self, instances: Iterable[int]) -> int:
        """Make several instances one, and return its id: the largest's, with a typed name first."""
        instances, result = list(instances), self.result
        flags = self._vertices(instances)
        kept = int(max(instances, key=lambda label: (label in result.names, result.sizes[label])))
        self._assign("merge", kept, flags)
        return kept

    def unlabel(self, selection: ArrayLike) -> None:
        self._assign("unlabel", UNLABELLED, self._flags(selection))

    def dissolve(self, selection: ArrayLike) -> None:
        """Give each selected vertex the label of the nearest one that is not selected."""
        self._assign("dissolve", UNLABELLED, self._flags(selection))

    def dust(self, area_m2: float = DUST_M2) -> Flags:
        """(V,) flags of the instances, stray pieces and unlabelled patches under this area.

        An instance that is checked or has a typed name is never too small, and what was unlabelled
        by hand stays so.
        """
        result, scene = self.result, self.result.scene
        assigned = result.edit_layer.assigned
        is_kept = np.isin(assigned, [*result.names, *result.checked])
        dust = find_dust(result.labels, scene.graph.edges, area_m2 / scene.spacing_m**2, is_kept)
        found: Flags = dust & (assigned != UNLABELLED)
        return found

    def clear_dust(self, area_m2: float = DUST_M2) -> int:
        """Dissolve the `dust`, and return how many vertices it had."""
        cleared = np.zeros(len(self.result.points), bool)
        for _ in range(_DUST_ROUNDS):
            if not (dust := self.dust(area_m2)).any():
                break
            self.dissolve(dust)
            cleared |= dust
        return int(cleared.sum())

    def name(self, names: Mapping[int, str]) -> None:
        """Name instances, by id. An empty name removes the one that was typed."""
        tidy = {instance: " ".join(name.split()) for instance, name in names.items()}
        self._append(
            replace(self._hold("name", instance), name=name)
            for instance, name in tidy.items()
            if name != self.result.names.get(instance, "")
        )

    def check(self, instances: Iterable[int], checked: bool = True) -> None:
        """Mark instances as checked, or remove their marks."""
        self._append(
            replace(self._hold("check", instance), checked=checked)
            for instance in instances
            if checked != (instance in self.result.checked)
        )

    def _hold(self, kind: EditKind, instance: int) -> Edit:
        """An edit that fixes an instance's vertices, unless an earlier one has."""
        if instance in self.result.edit_layer.instances:
            return Edit(kind, int(instance))
        region = editable(self.result.scene).region(self._vertices([instance]))
        return Edit(kind, int(instance), region)

    def _assign(self, kind: EditKind, instance: int, flags: Flags, name: str | None = None) -> None:
        """An instance that loses most of its vertices loses its name and its mark too."""
        before = self.result
        if kind != "dissolve":  # what it holds by an earlier edit need not be stored again
            flags = flags & (before.edit_layer.assigned != instance)
        if not flags.any():
            return
        lost = before.sizes_within(flags)
        remnants = [
            Edit("name", other, name="", checked=False)
            for other in sorted({*before.names, *before.checked})
            if before.sizes[other] / 2 < lost[other] < before.sizes[other]
        ]
        region = editable(before.scene).region(flags)
        self._append([Edit(kind, int(instance), region, name), *remnants])

    def _append(self, edits: Iterable[Edit]) -> None:
        self.result = self.result.with_edits((*self.edits, *edits))

    def _vertices(self, instances: list[int]) -> Flags:
        sizes = self.result.sizes
        if not instances:
            raise Sam3dError("No instance is given. Give ids from result.labels.")
        for instance in instances:
            if not (0 <= instance < len(sizes) and sizes[instance]):
                raise Sam3dError(f"There is no instance {instance}. Give an id from result.labels.")
        return np.isin(self.result.labels, instances)

    def _flags(self, selection: ArrayLike) -> Flags:
        given, count = np.asarray(selection), len(self.result.points)
        if given.dtype == bool and given.shape == (count,):
            flags = given
        elif not given.size or (
            given.dtype.kind in "iu" and 0 <= given.min() <= given.max() < count
        ):
            flags = np.zeros(count, bool)
            flags[given.astype(np.intp)] = True
        else:
            raise Sam3dError(
                f"A selection is {count:,} flags, or vertices from 0 to {count - 1:,}. "
                "Select on this result's own mesh."
            )
        if not flags.any():
            raise Sam3dError("The selection is empty. Select some vertices first.")
        return flags
