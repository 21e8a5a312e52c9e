"""One room's materials, chosen to go together."""

from numpy.random import Generator

from sam3d.demo import textures
from sam3d.demo.builder import Builder, Material
from sam3d.demo.shapes import Triple
from sam3d.demo.textures import rgb

# Each scheme: walls, the accent wall, the floor, large upholstery, then accents.
_SCHEMES = (
    "efe9df 9db5ae d6ae80 4f7a8c e0a63c c4603f 7f9b6e e9dfcb 4a617c b9867a",
    "ece7e2 c9a08c b98c62 7d8f75 d9b15f 9c4a3c 46627f efe6d6 5b4a5e 86a8a8",
    "e9ebe8 9bb0c4 e0c39c a8623f 2f5d62 e3b448 c9cfc4 8c3f4a 52607a dd9273",
    "f1ead8 b9bd94 a37853 6d6f7a cf7a3a 3d7068 d8c7a3 a33f3a 5a7fa6 e6c766",
)
_WOODS = ("c89b68", "9a6c48", "dbb98c", "a9774b")


class Decor(Builder):
    """A `Builder` that also has one colour scheme's materials."""

    def __init__(self, rng: Generator, scheme: int) -> None:
        super().__init__(rng)
        colors = [rgb(code) for code in _SCHEMES[scheme % len(_SCHEMES)].split()]
        self.wall_color, self.accent_wall_color, floor_color, self.seat_color = colors[:4]
        self.accents = colors[4:]
        self._plain, self._wood, self._fabric, self._stripes, self.spine, planks = (
            self.tile(make(rng))
            for make in (
                textures.plain,
                textures.wood,
                textures.fabric,
                textures.stripes,
                textures.spine,
                textures.planks,
            )
        )
        self.floor = Material(planks, floor_color, 2.2)
        self.white = self.paint(rgb("f7f5f0"))
        self.black = self.paint(rgb("303236"))
        self.brass = self.paint(rgb("c2a05a"))

    def accent(self) -> Triple:
        return self.pick(self.accents)

    def paint(self, color: Triple | None = None, glow: float = 0) -> Material:
        return Material(self._plain, color or self.accent(), 1.5, glow)

    def wood(self) -> Material:
        return Material(self._wood, rgb(self.pick(_WOODS)), 0.9)

    def cloth(self, color: Triple | None = None, striped: bool = False) -> Material:
        return Material(self._stripes if striped else self._fabric, color or self.accent(), 0.8)

    def artwork(self, glow: float = 0) -> Material:
        if self.rng.random() < 0.5 and not glow:
            return Material(self.tile(textures.abstract(self.rng, self.accents)))
        land = self.pick([rgb("2f4f5a"), rgb("46603f"), rgb("6b3f3a")])
        sky = self.pick([rgb("7fb0d6"), rgb("e8a070")])
        return Material(self.tile(textures.landscape(self.rng, sky, land)), glow=glow)
