"""Furniture. Each piece is centred on the frame's origin, on the floor, and faces +Y."""

from itertools import product

import numpy as np

from sam3d.demo import textures, things
from sam3d.demo.builder import Material
from sam3d.demo.decor import Decor
from sam3d.demo.shapes import Triple
from sam3d.demo.textures import rgb


def legs(d: Decor, material: Material, span: Triple, radius: float, splay: float = 0.02) -> None:
    for x, y in product((-1, 1), repeat=2):
        top = (x * span[0] / 2, y * span[1] / 2, span[2])
        d.rod(material, (top[0] + x * splay, top[1] + y * splay, 0), top, 0.7 * radius, 1.4)


def table(d: Decor, label: str, size: Triple) -> None:
    d.begin(label)
    width, depth, height = size
    wood = d.wood()
    d.box(wood, (width, depth, 0.035), (0, 0, height - 0.035), 0.01)
    d.box(wood, (width - 0.14, depth - 0.14, 0.05), (0, 0, height - 0.085))
    legs(d, d.pick([wood, d.black]), (width - 0.16, depth - 0.16, height - 0.035), 0.027)


def round_table(d: Decor, radius: float, height: float) -> None:
    d.begin("table")
    wood = d.wood()
    d.disc(d.pick([wood, d.white]), radius, 0.03, height - 0.03)
    legs(d, wood, (radius, radius, height - 0.03), 0.02, 0.05)


def chair(d: Decor, wood: Material, seat: Material) -> None:
    d.begin("chair")
    legs(d, wood, (0.35, 0.35, 0.42), 0.021)
    d.box(wood, (0.42, 0.42, 0.03), (0, 0, 0.41), 0.01)
    d.box(seat, (0.4, 0.39, 0.045), (0, 0.01, 0.435), 0.02)
    with d.at(y=-0.19, z=0.43, tilt=9):
        for x in (-0.18, -0.06, 0.06, 0.18):
            d.rod(wood, (x, 0, 0), (x, 0, 0.32), 0.017 if abs(x) > 0.1 else 0.011)
        d.box(wood, (0.43, 0.035, 0.14), (0, 0, 0.3), 0.015)


def office_chair(d: Decor) -> None:
    d.begin("office chair")
    cloth = d.cloth()
    for spoke in range(5):
        with d.at(turn=72 * spoke):
            d.rod(d.black, (0.28, 0, 0.065), (0, 0, 0.12), 0.018)
            d.ball(d.black, (0.03, 0.03, 0.03), (0.28, 0, 0.03))
    d.rod(d.black, (0, 0, 0.1), (0, 0, 0.43), 0.028)
    d.box(cloth, (0.47, 0.46, 0.08), (0, 0, 0.42), 0.038)
    for x in (-0.255, 0.255):
        d.rod(d.black, (0.9 * x, 0, 0.44), (x, 0, 0.64), 0.015)
        d.box(d.black, (0.05, 0.26, 0.028), (x, 0, 0.63), 0.012)
    with d.at(y=-0.24, z=0.44, tilt=8):
        d.box(d.black, (0.07, 0.025, 0.35), (0, -0.03, 0))
        d.box(cloth, (0.44, 0.07, 0.42), (0, 0, 0.12), 0.034)


def sofa(d: Decor, width: float, seats: int, cloth: Material) -> None:
    """0.86 m deep, with its pillows. With one seat it is an armchair."""
    d.begin("sofa" if seats > 1 else "armchair")
    legs(d, d.wood(), (width - 0.16, 0.68, 0.16), 0.027)
    d.box(cloth, (width - 0.04, 0.8, 0.16), (0, -0.01, 0.15), 0.024)
    d.box(cloth, (width - 0.04, 0.15, 0.62), (0, -0.355, 0.16), 0.05)
    inner = width - 0.28
    for side in (-1, 1):
        d.box(cloth, (0.15, 0.84, 0.45), (side * (inner / 2 + 0.065), 0, 0.15), 0.055)
    for x in ((np.arange(seats) + 0.5) / seats - 0.5) * inner:
        d.box(cloth, (inner / seats, 0.68, 0.15), (x, 0.09, 0.3), 0.05)
        with d.at(x, -0.18, 0.43, tilt=12):
            d.box(cloth, (inner / seats, 0.17, 0.43), (0, 0, 0), 0.07)
    for side in (-1, 1) if seats > 1 else (0,):
        with d.at(side * (inner / 2 - 0.23), 0.03, 0.44, side * d.between(8, 28), 22):
            things.pillow(d)


def bed(d: Decor, width: float) -> None:
    """2.05 m long, with its pillows."""
    d.begin("bed")
    wood, linen = d.wood(), d.cloth(rgb("fbf8f2"))
    legs(d, wood, (width - 0.12, 1.85, 0.18), 0.035, 0)
    d.box(wood, (width + 0.06, 2.02, 0.14), (0, 0, 0.17), 0.012)
    d.box(wood, (width + 0.06, 0.05, 0.85), (0, -1, 0.17), 0.02)
    d.box(linen, (width, 1.95, 0.2), (0, 0, 0.3), 0.06)
    d.box(d.cloth(d.seat_color), (width + 0.09, 1.45, 0.27), (0, 0.3, 0.28), 0.08)
    d.box(d.cloth(striped=True), (width + 0.12, 0.5, 0.32), (0, 0.62, 0.245), 0.08)
    for side in (-1, 1):
        d.begin("pillow")
        with d.at(side * width / 4, -0.76, 0.52, tilt=-24):
            d.box(linen, (0.44 * width, 0.42, 0.14), (0, 0, 0), 0.068)
        with d.at(side * width / 5, -0.42, 0.54, d.between(-15, 15), 42):
            things.pillow(d)


def cabinet(d: Decor, label: str, size: Triple, columns: int, rows: int) -> None:
    """On short legs, with a grid of doors or drawers."""
    d.begin(label)
    width, depth, height = size
    wood = d.wood()
    front = d.pick([wood, wood, d.white, d.paint()])
    legs(d, wood, (width - 0.1, depth - 0.1, 0.14), 0.024, 0.01)
    d.box(wood, (width, depth - 0.02, height - 0.14), (0, -0.01, 0.14), 0.008)
    across, tall = (width - 0.04) / columns, (height - 0.18) / rows
    for column, row in product(range(columns), range(rows)):
        x, z = (column + 0.5 - columns / 2) * across, 0.16 + row * tall
        d.box(front, (across - 0.012, 0.02, tall - 0.012), (x, depth / 2 - 0.012, z + 0.006), 0.006)
        knob = x + (0.36 * across * (-1) ** column if rows == 1 else 0)
        d.ball(d.brass, (0.016, 0.016, 0.016), (knob, depth / 2 + 0.012, z + 0.55 * tall))


def bookcase(d: Decor, width: float, shelves: int) -> None:
    """0.3 m deep, and filled."""
    d.begin("bookshelf")
    wood, pitch = d.pick([d.wood(), d.wood(), d.white]), 0.4
    height = 0.085 + shelves * pitch
    d.box(wood, (width, 0.012, height), (0, -0.144, 0))
    d.box(wood, (width, 0.27, 0.06), (0, 0, 0))
    for side in (-1, 1):
        d.box(wood, (0.028, 0.304, height + 0.002), (side * width / 2, 0, 0))
    for shelf in range(shelves + 1):
        d.box(wood, (width, 0.3, 0.025), (0, 0, 0.06 + shelf * pitch))
    for shelf in range(shelves):
        with d.at(y=0.03, z=0.085 + shelf * pitch):
            things.arrange(d, things.ON_SHELVES, width - 0.06, 2, turn=3)


def rug(d: Decor, width: float, depth: float) -> None:
    d.begin("rug")
    colors = d.shuffled([rgb("e8dfcd"), d.pick([rgb("a9553f"), rgb("56697d"), rgb("8a8378")])])
    d.box(Material(d.tile(textures.rug(d.rng, colors))), (width, depth, 0.014), (0, 0, 0))


def floor_lamp(d: Decor) -> None:
    d.begin("lamp")
    d.disc(d.black, 0.15, 0.025)
    d.rod(d.black, (0, 0, 0), (0, 0, 1.35), 0.016)
    d.revolved(d.paint(rgb("ffedc8"), glow=0.55), [(0.21, 1.27), (0.15, 1.57), (0, 1.56)])
    d.lamp((0, 0, 1.7), (0.06, 0.04, 0.018))


def pouf(d: Decor) -> None:
    d.begin("ottoman")
    outline = [(0.18, 0), (0.225, 0.05), (0.24, 0.18), (0.225, 0.31), (0.18, 0.36), (0, 0.375)]
    d.revolved(d.cloth(), outline)


def trash_can(d: Decor) -> None:
    d.begin("trash can")
    d.revolved(d.paint(), [(0.11, 0), (0.145, 0.33), (0.133, 0.33), (0.1, 0.02), (0, 0.02)])


def cartons(d: Decor) -> None:
    z = 0.0
    for width, height in [(0.44, 0.3), (0.33, 0.22)]:
        d.begin("box")
        with d.at(z=z, turn=d.between(-14, 14)):
            d.box(d.paint(rgb("c29b6c")), (width, 0.8 * width, height), (0, 0, 0), 0.006)
            d.box(d.paint(rgb("dcc49a")), (0.05, 0.8 * width + 0.003, 0.08), (0, 0, height - 0.079))
        z += height


def door(d: Decor) -> None:
    """In a wall at Y = 0."""
    d.begin("door")
    leaf = d.pick([d.white, d.wood()])
    d.box(leaf, (0.82, 0.024, 2.02), (0, 0.012, 0.005))
    for x, (z, height) in product((-0.18, 0.18), [(0.18, 0.68), (1.04, 0.82)]):
        d.box(leaf, (0.25, 0.024, height), (x, 0.024, z), 0.011)
    for x in (-0.455, 0.455):
        d.box(d.white, (0.08, 0.05, 2.03), (x, 0.025, 0), 0.008)
    d.box(d.white, (0.99, 0.05, 0.08), (0, 0.025, 2.03), 0.008)
    d.rod(d.black, (0.35, 0.02, 0.97), (0.35, 0.08, 0.97), 0.016)
    d.rod(d.black, (0.365, 0.075, 0.97), (0.23, 0.075, 0.97), 0.012)


def window(d: Decor, width: float) -> None:
    """In a wall at Y = 0, with curtains, a radiator and the daylight that it lets in."""
    d.begin("window")
    view = d.tile(textures.landscape(d.rng, rgb("8fc1ee"), rgb("6f9a62")))
    d.box(Material(view, glow=1), (width, 0.004, 1.15), (0, 0.004, 0.92))
    for x in (-width / 2, 0, width / 2):
        d.box(d.white, (0.06, 0.05, 1.15), (x, 0.025, 0.92), 0.008)
    for z in (0.9, 1.68, 2.05):
        d.box(d.white, (width + 0.06, 0.046, 0.05), (0, 0.023, z), 0.008)
    d.box(d.white, (width + 0.1, 0.13, 0.03), (0, 0.065, 0.87), 0.008)
    for x, z in product(np.linspace(-0.36, 0.36, 4) * width, (1.3, 1.8)):
        d.lamp((x, 0.3, z), (0.3, 0.31, 0.33))
    d.begin("radiator")
    for x in np.arange(-0.39, 0.4, 0.065):
        d.box(d.white, (0.052, 0.08, 0.55), (x, 0.07, 0.16), 0.02)
    cloth = d.cloth()
    for side in (-1, 1):
        d.begin("curtain")
        for fold in range(6):
            x, y = side * (width / 2 + 0.02 + 0.052 * fold), 0.1 + 0.02 * (fold % 2)
            d.rod(cloth, (x, y, 0.12), (x, y, 2.25), 0.04, 0.8)
        d.rod(d.black, (0, 0.11, 2.25), (side * (width / 2 + 0.36), 0.11, 2.25), 0.012)
