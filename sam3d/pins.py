"""Pins: a user's corrections, tied to pixels so that they outlive any change of parameters."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np
from pydantic import model_validator

from sam3d.common.arrays import Array
from sam3d.common.settings import Settings
from sam3d.errors import Sam3dError
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.bidirectional import Constraints
from sam3d.merging.plan import Plan
from sam3d.merging.tree import MergeTree

PinKind = Literal["join", "apart", "ignore-mask", "ignore-frame"]


class Anchor(Settings):
    """A pixel of a frame's colour image."""

    frame: str
    x: int = 0
    y: int = 0

    @classmethod
    def inside(cls, masks: MaskSet, mask: int) -> "Anchor":
        """The pixel deepest inside a 2D mask."""
        frame = masks.frame_of(mask)
        covered = np.pad(masks.color_image(frame) == mask, 1).astype(np.uint8)
        depth = cv2.distanceTransform(covered, cv2.DIST_L2, 3)[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        return cls(frame=masks.frames[frame].name, x=int(x), y=int(y))


class Pin(Settings):
    """A user's correction: join two masks, keep them apart, or ignore a mask or a frame.

    `join` and `apart` take two anchors; `ignore-mask` and `ignore-frame` take one.
    """

    kind: PinKind
    anchors: tuple[Anchor, ...]

    @classmethod
    def on(cls, kind: PinKind, masks: MaskSet, *ids: int) -> "Pin":
        """A pin on the 2D masks with these ids."""
        return cls(kind=kind, anchors=tuple(Anchor.inside(masks, mask) for mask in ids))

    @property
    def is_pair(self) -> bool:
        return self.kind in ("join", "apart")

    @model_validator(mode="after")
    def _check_anchors(self) -> Self:
        if len(self.anchors) != 1 + self.is_pair:
            raise ValueError(f"a pin of kind {self.kind} takes {1 + self.is_pair} anchors")
        return self


def spell_pin(pin: Pin) -> str:
    """A pin as `--pin` takes it."""

    def spell(anchor: Anchor) -> str:
        whole_frame = pin.kind == "ignore-frame" and anchor.x == anchor.y == 0
        return anchor.frame if whole_frame else f"{anchor.frame}@{anchor.x},{anchor.y}"

    return ":".join([pin.kind, *map(spell, pin.anchors)])


def parse_pin(text: str) -> Pin:
    """The inverse of `spell_pin`."""
    kind, *texts = text.split(":")
    anchors = []
    for anchor in texts:
        if found := re.fullmatch(r"([^@]+)@([0-9]{1,9}),([0-9]{1,9})", anchor):
            anchors.append(Anchor(frame=found[1], x=int(found[2]), y=int(found[3])))
        elif kind == "ignore-frame" and anchor and "@" not in anchor:
            anchors.append(Anchor(frame=anchor))
    if len(anchors) == len(texts):
        with suppress(Sam3dError):
            return Pin(kind=kind, anchors=tuple(anchors))
    raise Sam3dError(
        f"--pin {text} is not a pin. Write join:FRAME@X,Y:FRAME@X,Y, apart:FRAME@X,Y:FRAME@X,Y, "
        "ignore-mask:FRAME@X,Y or ignore-frame:FRAME."
    )


@dataclass(frozen=True)
class PlacedPin:
    """A pin, the ids under it (for `ignore-frame`, a position), and why it cannot apply, if so."""

    pin: Pin
    ids: tuple[int, ...]
    problem: str = ""


def place_pin(pin: Pin, masks: MaskSet) -> PlacedPin:
    """Find the masks, or the frame, under a pin's anchors."""
    names = [frame.name for frame in masks.frames]
    ids = []
    for anchor in pin.anchors:
        if anchor.frame not in names:
            return PlacedPin(pin, (), f"frame {anchor.frame} is not in use")
        frame = names.index(anchor.frame)
        if pin.kind == "ignore-frame":
            return PlacedPin(pin, (frame,))
        image = masks.color_image(frame)
        inside = 0 <= anchor.y < image.shape[0] and 0 <= anchor.x < image.shape[1]
        if not inside or image[anchor.y, anchor.x] < 0:
            where = f"({anchor.x}, {anchor.y}) of frame {anchor.frame}"
            return PlacedPin(pin, (), f"no mask covers pixel {where}")
        ids.append(int(image[anchor.y, anchor.x]))
    if pin.is_pair and ids[0] == ids[1]:
        return PlacedPin(pin, tuple(ids), f"both anchors lie in mask {masks.name(ids[0])}")
    return PlacedPin(pin, tuple(ids))


def ignored(pins: Sequence[PlacedPin], kind: PinKind) -> frozenset[int]:
    return frozenset(p.ids[0] for p in pins if p.pin.kind == kind and not p.problem)


class CannotLink:
    """Groups of ids that are pinned together, and the pairs of ids that no group may hold."""

    def __init__(
        self, join: Iterable[tuple[int, int]] = (), apart: Iterable[tuple[int, int]] = ()
    ) -> None:
        self.apart: list[tuple[int, int]] = []
        self._groups: dict[int, frozenset[int]] = {}
        for a, b in apart:
            self.keep_apart(a, b)
        for a, b in join:
            self.join(a, b)

    def group(self, member: int) -> frozenset[int]:
        return self._groups.get(member, frozenset([member]))

    def keep_apart(self, a: int, b: int) -> None:
        self.apart.append((a, b))
        self._groups |= {a: self.group(a), b: self.group(b)}

    def join(self, a: int, b: int) -> None:
        united = self.group(a) | self.group(b)
        self._groups |= dict.fromkeys(united, united)

    def follow(self, a: int, b: int) -> None:
        """Take note of a join that no pin asked for. It matters only if it involves a pinned id."""
        if a in self._groups or b in self._groups:
            self.join(a, b)

    def forbids(self, a: int, b: int) -> bool:
        """Whether joining the two ids' groups would unite a pair that is kept apart."""
        if a not in self._groups or b not in self._groups:
            return False
        united = self._groups[a] | self._groups[b]
        return any(united.issuperset(pair) for pair in self.apart)


class SettledPins(NamedTuple):
    """What the pins ask of the merge, and each pin with the reason if it cannot apply."""

    constraints: Constraints
    pins: tuple[PlacedPin, ...]


def settle_pins(
    pins: Sequence[PlacedPin], plan: Plan, merge: Callable[[Constraints], MergeTree]
) -> SettledPins:
    """Turn pins into constraints on the merge. Of two that conflict, the later wins.

    Some conflicts show only in a trial `merge`.
    """

    def attempt(tried: Sequence[PlacedPin]) -> SettledPins | None:
        settled = _constrain(tried, plan)
        constraints = settled.constraints
        if not len(constraints.join) or not len(constraints.apart):
            return settled
        a, b = merge(constraints).root.mask_to_label[constraints.apart.T]
        return None if (a == b).any() else settled

    if settled := attempt(pins):
        return settled
    # A join pin has tied two groups that an apart pin runs between. Admit pins newest first.
    admitted: list[PlacedPin] = []
    for pin in reversed(pins):
        if attempt([pin, *admitted]):
            admitted = [pin, *admitted]
        else:
            problem = "with these parameters it conflicts with a newer pin"
            admitted = [PlacedPin(pin.pin, pin.ids, problem), *admitted]
    return _constrain(admitted, plan)


def _constrain(pins: Sequence[PlacedPin], plan: Plan) -> SettledPins:
    """The pairs to join and to keep apart, and the pins with their plain conflicts settled.

    Masks that are pinned together are kept apart as a group, so that no join lower in the tree
    can set two pins against each other.
    """
    masks = plan.masks
    pinned = CannotLink()
    joins: list[tuple[int, ...]] = []

    def settle(placed: PlacedPin) -> str:
        if placed.problem or not placed.pin.is_pair:
            return placed.problem
        if empty := [mask for mask in placed.ids if not plan.mask_sizes[mask]]:
            return f"mask {masks.name(empty[0])} has no voxel"
        if len(masks.frames) == 1:
            return "a scan of one frame has no merge"
        a, b = placed.ids
        if placed.pin.kind == "apart":
            if b in pinned.group(a):
                return "a newer pin joins these masks"
            pinned.keep_apart(a, b)
        else:
            if pinned.forbids(a, b):
                return "a newer pin keeps these masks apart"
            joins.append(placed.ids)
            pinned.join(a, b)
        return ""

    settled = [PlacedPin(placed.pin, placed.ids, settle(placed)) for placed in reversed(pins)]
    between = [pair for a, b in pinned.apart for pair in product(pinned.group(a), pinned.group(b))]
    return SettledPins(Constraints(_pairs(joins), _pairs(between)), tuple(reversed(settled)))


def _pairs(pairs: Sequence[tuple[int, ...]]) -> Array:
    return np.sort(np.array(pairs, np.int32).reshape(-1, 2), axis=1)
