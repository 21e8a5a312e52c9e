"""Small things. Each stands on the frame's origin and faces +Y; hung ones have a wall at Y = 0."""

from collections.abc import Callable, Sequence

import numpy as np

from sam3d.demo import shapes, textures
from sam3d.demo.builder import Material
from sam3d.demo.decor import Decor
from sam3d.demo.textures import rgb

Thing = Callable[[Decor], None]


def mug(d: Decor) -> None:
    d.begin("cup")
    glaze = d.paint()
    d.revolved(glaze, [(0.042, 0), (0.05, 0.11), (0.043, 0.11), (0.038, 0.02), (0, 0.02)])
    with d.at(0.058, 0, 0.06, tilt=90):
        d.revolved(glaze, [(0.02, -0.007), (0.032, -0.007), (0.032, 0.007), (0.02, 0.007)])


def vase(d: Decor) -> None:
    d.begin("vase")
    height, belly = d.between(0.2, 0.29), d.between(0.065, 0.095)
    outline = [(0.55, 0), (0.88, 0.15), (1, 0.35), (0.88, 0.56), (0.5, 0.76), (0.38, 0.88)]
    outline += [(0.48, 1), (0.35, 1), (0, 0.8)]
    d.revolved(d.paint(), [(r * belly, z * height) for r, z in outline])


def bottle(d: Decor) -> None:
    d.begin("bottle")
    glass = d.paint(rgb(d.pick(["2f5d3a", "5a3420", "5f8fa8"])))
    d.revolved(glass, [(0.042, 0), (0.042, 0.17), (0.017, 0.22), (0.015, 0.29), (0, 0.29)])
    d.revolved(d.white, [(0.043, 0.05), (0.043, 0.13)])


def fruit_bowl(d: Decor) -> None:
    d.begin("bowl")
    d.revolved(d.paint(), [(0.06, 0), (0.11, 0.035), (0.14, 0.085), (0.13, 0.085), (0, 0.03)])
    for x, y, code in [(0.05, 0.01, "e8892b"), (-0.035, 0.045, "b8352c"), (-0.02, -0.05, "a9bd4a")]:
        d.ball(d.paint(rgb(code)), (0.042, 0.042, 0.04), (x, y, 0.09))


def plate(d: Decor) -> None:
    d.begin("plate")
    d.revolved(d.white, [(0.07, 0), (0.125, 0.025), (0.085, 0.014), (0, 0.012)])


def book_pile(d: Decor) -> None:
    d.begin("books")
    z = 0.0
    for _ in range(d.pick([2, 3, 4])):
        width, depth, height = d.between(0.2, 0.26), d.between(0.15, 0.19), d.between(0.025, 0.04)
        with d.at(z=z, turn=d.between(-12, 12)):
            cover = d.paint()
            d.box(d.white, (width - 0.008, depth - 0.008, height), (0, 0, 0))
            d.box(cover, (width, depth, 0.005), (0, 0, height - 0.004))
            d.box(cover, (width, 0.006, height), (0, depth / 2, 0))
        z += height


def book_row(d: Decor) -> None:
    d.begin("books")
    x = -0.17
    while x < 0.14:
        thickness = d.between(0.025, 0.05)
        size = (thickness - 0.002, d.between(0.16, 0.2), d.between(0.2, 0.28))
        d.box(Material(d.spine, d.accent()), size, (x + thickness / 2, 0, 0))
        x += thickness


def storage_box(d: Decor) -> None:
    d.begin("box")
    card, width, height = d.cloth(), d.between(0.22, 0.3), d.between(0.12, 0.2)
    d.box(card, (width, 0.21, height), (0, 0, 0))
    d.box(card, (width + 0.012, 0.222, 0.035), (0, 0, height - 0.03), 0.004)
    d.box(d.white, (0.07, 0.004, 0.035), (0, 0.106, height / 3))


def plant(d: Decor, scale: float = 1) -> None:
    d.begin("plant")
    rim, top = 0.075 * scale**0.75, 0.12 * scale**0.9
    pot = d.pick([d.white, d.paint(rgb("bd6b45")), d.paint()])
    d.revolved(pot, [(0.72 * rim, 0), (rim, top), (0.88 * rim, top), (0.86 * rim, 0.9 * top)])
    d.disc(d.paint(rgb("3a2a20")), 0.87 * rim, 0.002, 0.9 * top)
    count = int(9 + 5 * scale)
    for leaf in range(count):
        rise, light = leaf / count, d.between(0.8, 1.25)
        green = d.paint((0.25 * light, 0.46 * light, 0.24 * light))
        length, stalk = 0.05 * scale**0.8, scale**1.35 * (0.02 + 0.1 * rise)
        with d.at(z=0.9 * top, turn=137.5 * leaf, tilt=d.between(26, 36) - 26 * rise):
            d.rod(green, (0, 0, 0), (0, 0, stalk), 0.002 * scale)
            with d.at(z=stalk, tilt=d.between(10, 45)):
                d.ball(green, (0.5 * length, 0.06 * length, length), (0, 0, 0.9 * length))


def table_lamp(d: Decor) -> None:
    d.begin("lamp")
    d.revolved(d.paint(), [(0.05, 0), (0.08, 0.06), (0.075, 0.13), (0.02, 0.22), (0.012, 0.3)])
    d.revolved(d.paint(rgb("ffedc8"), glow=0.55), [(0.15, 0.26), (0.1, 0.46), (0, 0.45)])
    d.lamp((0, 0, 0.56), (0.035, 0.024, 0.01))


def laptop(d: Decor) -> None:
    d.begin("laptop")
    metal = d.paint(rgb("b9bcc2"))
    d.box(metal, (0.33, 0.23, 0.018), (0, 0, 0), 0.006)
    d.box(Material(d.tile(textures.keys()), rgb("4a4c52")), (0.29, 0.11, 0.02), (0, -0.04, 0))
    with d.at(y=-0.11, z=0.012, tilt=16):
        d.box(metal, (0.33, 0.012, 0.22), (0, 0, 0), 0.004)
        d.box(d.artwork(glow=0.5), (0.3, 0.004, 0.185), (0, 0.006, 0.02))


def screen(d: Decor, label: str, width: float) -> None:
    d.begin(label)
    d.box(d.black, (0.4 * width, 0.18, 0.015), (0, 0, 0), 0.006)
    d.box(d.black, (0.06, 0.03, 0.2), (0, -0.03, 0))
    d.box(d.black, (width, 0.035, 0.58 * width), (0, 0, 0.11), 0.006)
    face = d.artwork(glow=0.5) if label == "monitor" else d.paint(rgb("1c2028"))
    d.box(face, (width - 0.03, 0.004, 0.58 * width - 0.03), (0, 0.018, 0.125))


def keyboard(d: Decor) -> None:
    d.begin("keyboard")
    d.box(Material(d.tile(textures.keys()), rgb("e6e6e8")), (0.4, 0.14, 0.022), (0, 0, 0))


def pillow(d: Decor) -> None:
    d.begin("pillow")
    side = d.between(0.36, 0.44)
    cover = d.cloth(striped=d.rng.random() < 0.35)
    for bulge in (-0.085, 0.085):
        d.add(cover, shapes.half_cushion(), (0, 0, side / 2), np.diag([side / 2, bulge, side / 2]))


def backpack(d: Decor) -> None:
    d.begin("backpack")
    canvas = d.cloth()
    with d.at(tilt=10):
        d.box(canvas, (0.31, 0.19, 0.44), (0, 0, 0), 0.08)
        d.box(d.cloth(), (0.23, 0.09, 0.19), (0, 0.1, 0.04), 0.035)
        d.box(d.black, (0.17, 0.01, 0.012), (0, 0.145, 0.18))


def shoes(d: Decor) -> None:
    d.begin("shoes")
    leather = d.paint()
    for x in (-0.06, 0.06):
        with d.at(x, d.between(-0.03, 0.03), turn=d.between(-10, 10)):
            d.box(d.white, (0.1, 0.28, 0.025), (0, 0, 0), 0.012)
            d.ball(leather, (0.048, 0.13, 0.05), (0, 0, 0.03))
            d.revolved(leather, [(0.047, 0.02), (0.04, 0.12), (0, 0.04)], (0, -0.08, 0))


def picture(d: Decor, width: float, height: float) -> None:
    """Centred on the origin. One in four is a bare poster, which geometry alone cannot find."""
    d.begin("picture")
    if d.rng.random() < 0.25:
        d.box(d.artwork(), (width, 0.004, height), (0, 0.002, -height / 2))
        return
    d.box(d.pick([d.black, d.wood()]), (width, 0.025, height), (0, 0.0125, -height / 2))
    for material, margin, y in [(d.white, 0.022, 0.025), (d.artwork(), 0.06, 0.026)]:
        size = (width - 2 * margin, 0.002, height - 2 * margin)
        d.box(material, size, (0, y, margin - height / 2))


def clock(d: Decor) -> None:
    d.begin("clock")
    with d.at(turn=180, tilt=90):
        d.disc(d.black, 0.17, 0.04)
        d.disc(Material(d.tile(textures.dial())), 0.15, 0.002, 0.04)


ON_TABLES: tuple[Thing, ...] = (mug, vase, bottle, fruit_bowl, book_pile, plant)
ON_SHELVES: tuple[Thing, ...] = (book_row, book_row, book_row, storage_box, vase, book_pile, plant)


def arrange(d: Decor, things: Sequence[Thing], width: float, count: int, turn: float = 8) -> None:
    """`count` of `things`, unevenly spaced along X."""
    slots = (np.arange(count) + 0.5) / count - 0.5
    for slot, thing in zip(slots, d.shuffled(things), strict=False):
        x, y = slot * width + d.between(-0.02, 0.02), d.between(-0.03, 0.03)
        with d.at(x, y, turn=d.between(-turn, turn)):
            thing(d)
