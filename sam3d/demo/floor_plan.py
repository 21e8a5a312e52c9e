"""Furnishing a living room, a bedroom or a dining room from a seed.

A group of furniture is drawn in a frame whose wall is at Y = 0, with the room towards +Y.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import Array
from sam3d.demo import furniture, shapes, things
from sam3d.demo.builder import Room
from sam3d.demo.decor import Decor

HEIGHT_M = 2.55


@dataclass(frozen=True)
class FurnitureGroup:
    """Furniture that is placed together, and the floor area that it needs, in metres."""

    draw: Callable[[Decor], None]
    width: float
    depth: float
    against_wall: bool = True


def furnish(seed: int) -> Room:
    """The same room for the same seed. Its kind is the seed modulo 3."""
    d = Decor(np.random.default_rng([seed, 0]), scheme=seed)
    size = np.array([d.between(4.7, 5.3), d.between(4.1, 4.5)])
    _floor_ceiling_and_walls(d, size)
    needed, extra = _KINDS[seed % len(_KINDS)]
    groups = [*needed, _WINDOW, _DOOR]
    # The large pieces fit in most tries, so this soon ends.
    while len(places := _place(d, size, groups, [])) < len(groups):
        pass
    for group, (x, y, turn), _ in _place(d, size, [*extra, *_FILLERS], places):
        with d.at(x, y, turn=turn):
            group.draw(d)
    return d.finish((size[0], size[1], HEIGHT_M))


_Place = tuple[FurnitureGroup, tuple[float, float, float], Array]


def _place(
    d: Decor, size: Array, groups: list[FurnitureGroup], taken: list[_Place]
) -> list[_Place]:
    """`taken`, plus each group that finds room, with its (x, y, turn) and its footprint."""
    places = list(taken)
    for group in groups:
        for _ in range(60):
            wall = d.pick(range(4))
            along, out = _wall_axes(wall)
            slack, reach = (abs(along @ size) - group.width) / 2, abs(out @ size)
            # Half of the random tries choose a corner, which keeps the free stretches of wall long.
            origin = along * np.clip(d.between(-2, 2), -1, 1) * slack - out * reach / 2
            if not group.against_wall:
                offset = 0.35 * d.between(-1, 1) * (reach - group.depth)
                origin = 0.6 * along * (origin @ along) + out * (offset - group.depth / 2)
            corners = origin + np.outer([-0.5, 0.5], along) * group.width
            corners[1] += out * group.depth
            box = np.sort(corners, axis=0)
            if not any(np.all((box[0] < other[1]) & (other[0] < box[1])) for *_, other in places):
                places.append((group, (origin[0], origin[1], 90 * wall), box))
                break
    return places


def _wall_axes(wall: int) -> tuple[Array, Array]:
    x, y = [(1, 0), (0, 1), (-1, 0), (0, -1)][wall]
    return np.array([x, y]), np.array([-y, x])


def _floor_ceiling_and_walls(d: Decor, size: Array) -> None:
    span = (size[0] + 0.1, size[1] + 0.1)
    d.begin("floor")
    d.add(d.floor, shapes.sheet(span, 0.05), (0, 0, 0))
    d.begin("ceiling")
    with d.at(z=HEIGHT_M, tilt=180):
        d.add(d.paint(d.white.color, glow=0.3), shapes.sheet(span, 0.25), (0, 0, 0))
    accent = d.pick(range(4))
    for wall in range(4):
        along, out = _wall_axes(wall)
        length, (x, y) = float(abs(along @ size)), -out * size / 2
        d.begin("wall")
        with d.at(x, y, turn=90 * wall):
            paint = d.paint(d.accent_wall_color if wall % 2 == accent % 2 else d.wall_color)
            with d.at(z=HEIGHT_M / 2, tilt=-90):
                d.add(paint, shapes.sheet((length, HEIGHT_M), 0.06), (0, 0, 0))
            d.box(d.white, (length, 0.016, 0.09), (0, 0.008, 0))
    for turn in np.arange(12) * 2.4:
        reach = 0.2 + 0.022 * turn
        d.lamp((reach * np.cos(turn), reach * np.sin(turn), 2.45), (0.27, 0.255, 0.225))


def _gallery(d: Decor, width: float, count: int, z: float) -> None:
    for slot in (np.arange(count) + 0.5) / count - 0.5:
        with d.at(slot * width, z=z + d.between(-0.04, 0.04)):
            things.picture(d, min(0.8, width / count * d.between(0.7, 0.88)), d.between(0.42, 0.62))


def _lounge(d: Decor) -> None:
    side = d.pick([-1, 1])
    with d.at(side * 1.03, 0.36):
        furniture.round_table(d, 0.25, 0.52)
        with d.at(z=0.52):
            things.table_lamp(d)
    with d.at(side * -0.25):
        _gallery(d, 1.8, d.pick([2, 3]), 1.42)
        with d.at(y=0.46):
            furniture.sofa(d, 2.05, d.pick([2, 3]), d.cloth(d.seat_color))
        with d.at(y=1.38, turn=d.between(-3, 3)):
            furniture.rug(d, 2.05, 1.45)
        with d.at(d.between(-0.15, 0.15), 1.55, turn=d.between(-6, 6)):
            furniture.table(d, "coffee table", (1.1, 0.58, 0.42))
            with d.at(z=0.42):
                things.arrange(d, things.ON_TABLES, 0.98, 3, turn=40)


def _sleeping(d: Decor) -> None:
    _gallery(d, 1.5, d.pick([1, 2, 3]), 1.48)
    with d.at(y=1.62):
        furniture.rug(d, 2.3, 1.3)
    with d.at(y=1.05):
        furniture.bed(d, 1.45)
    for x, thing in zip((-1, 1), d.shuffled([things.table_lamp, things.book_pile]), strict=True):
        with d.at(x, 0.22):
            furniture.cabinet(d, "nightstand", (0.44, 0.38, 0.54), 1, 2)
            with d.at(z=0.54):
                thing(d)


def _dining(d: Decor) -> None:
    with d.at(y=0.95, turn=d.between(-6, 6)):
        furniture.rug(d, 2.0, 1.75)
        furniture.table(d, "table", (1.5, 0.88, 0.75))
        with d.at(z=0.75):
            things.arrange(d, things.ON_TABLES, 1.2, 3, turn=40)
        wood, seat = d.wood(), d.cloth(d.seat_color)
        for turn in (0, 180):
            for x in (-0.33, 0.33):
                with d.at(turn=turn):
                    with d.at(x, -d.between(0.42, 0.66), turn=d.between(-14, 14)):
                        furniture.chair(d, wood, seat)
                    with d.at(x, -0.29, 0.75):
                        things.plate(d)


def _study(d: Decor) -> None:
    with d.at(y=0.35):
        furniture.table(d, "desk", (1.35, 0.65, 0.74))
    if d.rng.random() < 0.6:
        with d.at(y=0.2, z=0.74, turn=d.between(-8, 8)):
            things.screen(d, "monitor", 0.56)
            with d.at(y=0.3):
                things.keyboard(d)
    else:
        with d.at(y=0.4, z=0.74, turn=d.between(-15, 15)):
            things.laptop(d)
    for x, options in [(-0.48, [things.book_pile, things.plant]), (0.46, [things.mug])]:
        with d.at(x, d.between(0.3, 0.48), 0.74, d.between(-30, 30)):
            d.pick(options)(d)
    with d.at(d.between(-0.2, 0.2), 0.88, turn=d.between(140, 220)):
        furniture.office_chair(d)
    d.begin("shelf")
    d.box(d.wood(), (1.1, 0.23, 0.03), (0, 0.115, 1.4), 0.006)
    with d.at(y=0.13, z=1.43):
        things.arrange(d, things.ON_SHELVES, 1.1, 3, turn=3)


def _sideboard(d: Decor) -> None:
    height = d.between(0.62, 0.85)
    with d.at(y=0.23):
        furniture.cabinet(d, "cabinet", (1.35, 0.42, height), d.pick([2, 3]), d.pick([1, 2, 3]))
        with d.at(z=height):
            things.arrange(d, [*things.ON_TABLES, things.storage_box], 1.3, 4, turn=20)
    _gallery(d, 1.3, d.pick([1, 2]), 1.55)


def _television(d: Decor) -> None:
    with d.at(y=0.22):
        furniture.cabinet(d, "tv stand", (1.35, 0.4, 0.5), 3, 1)
        with d.at(-0.15, z=0.5):
            things.screen(d, "tv", 0.95)
        with d.at(0.52, z=0.5):
            things.vase(d)
    with d.at(d.between(-0.3, 0.3), z=1.62):
        things.clock(d)


def _stool(d: Decor) -> None:
    height = d.between(0.42, 0.56)
    furniture.round_table(d, 0.21, height)
    with d.at(z=height):
        d.pick(things.ON_TABLES)(d)


def _standing(
    draw: Callable[[Decor], None], width: float, depth: float, turn: float = 0
) -> FurnitureGroup:
    """One piece in the middle of its footprint, turned by up to `turn` degrees."""

    def centred(d: Decor) -> None:
        with d.at(y=depth / 2, turn=d.between(-turn, turn)):
            draw(d)

    return FurnitureGroup(centred, width, depth)


def _under_picture(group: FurnitureGroup) -> FurnitureGroup:
    def both(d: Decor) -> None:
        group.draw(d)
        _gallery(d, group.width, 1, 1.45)

    return FurnitureGroup(both, group.width, group.depth)


_WINDOW = FurnitureGroup(lambda d: furniture.window(d, 1.15), 1.9, 0.3)
_DOOR = FurnitureGroup(furniture.door, 1.1, 0.6)
_STUDY = FurnitureGroup(_study, 1.4, 1.2)
_SIDEBOARD = FurnitureGroup(_sideboard, 1.4, 0.6)
_TELEVISION = FurnitureGroup(_television, 1.4, 0.6)
_BOOKCASE = _standing(lambda d: furniture.bookcase(d, 0.88, d.pick([3, 4])), 0.94, 0.34)
_WARDROBE = _standing(lambda d: furniture.cabinet(d, "wardrobe", (1, 0.52, 1.85), 2, 1), 1.04, 0.56)
_ARMCHAIR = _standing(lambda d: furniture.sofa(d, 0.82, 1, d.cloth()), 1.05, 1.1, 20)
_PLANT = _standing(lambda d: things.plant(d, d.between(2.8, 3.5)), 0.62, 0.66)
_FILLERS = (
    _PLANT,
    _standing(furniture.floor_lamp, 0.44, 0.46),
    _under_picture(_standing(furniture.cartons, 0.54, 0.5)),
    _under_picture(_standing(lambda d: furniture.chair(d, d.wood(), d.cloth()), 0.56, 0.66, 12)),
    _PLANT,
    _standing(furniture.trash_can, 0.3, 0.34),
    _under_picture(_standing(_stool, 0.6, 0.5)),
    replace(_standing(furniture.pouf, 0.5, 0.5), against_wall=False),
    replace(_standing(things.backpack, 0.4, 0.4, 180), against_wall=False),
    replace(_standing(things.shoes, 0.35, 0.35, 180), against_wall=False),
    replace(_standing(_stool, 0.5, 0.5, 180), against_wall=False),
    FurnitureGroup(lambda d: _gallery(d, 1.3, 2, 1.45), 1.3, 0.05),
    FurnitureGroup(lambda d: _gallery(d, 0.7, 1, 1.45), 0.7, 0.05),
)
_KINDS = (
    (
        [FurnitureGroup(_lounge, 2.62, 2.1), _STUDY, _BOOKCASE],
        [_under_picture(_ARMCHAIR), _SIDEBOARD, _TELEVISION],
    ),
    (
        [FurnitureGroup(_sleeping, 2.5, 2.25), _STUDY, _WARDROBE],
        [_SIDEBOARD, _BOOKCASE, _under_picture(_ARMCHAIR)],
    ),
    (
        [FurnitureGroup(_dining, 2.0, 1.9, against_wall=False), _SIDEBOARD, _BOOKCASE],
        [_TELEVISION, _under_picture(_ARMCHAIR), _BOOKCASE, _STUDY],
    ),
)
