"""Choosing fonts that have a figure's characters, and wrapping text to a width."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

_FACES = {"serif": "STIXGeneral", "sans": "DejaVu Sans"}
"""matplotlib brings both, so a figure is the same on every machine."""
_NOT_TEXT = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _NOT_TEXT.sub(" ", text).strip()


class Fonts:
    """A figure's font families: the chosen one, then fallbacks for the characters that it lacks."""

    def __init__(self, face: str, texts: Iterable[str]) -> None:
        self.families = [_FACES[face]]
        missing = {ord(c) for text in texts for c in text if not c.isspace()}
        missing -= _characters(_FACES[face])
        for family in _fallbacks() if missing else ():
            if missing and missing & _characters(family):
                self.families.append(family)
                missing -= _characters(family)
        self.missing = "".join(map(chr, sorted(missing)))
        """The characters that no font has."""

    def lines(self, text: str, size: float, room: float) -> list[str]:
        """`text` broken between words, or else within one, so that no line exceeds `room`."""
        font, measure = FontProperties(family=self.families, size=size), TextToPath()
        absent = dict.fromkeys(map(ord, self.missing), "M")

        def fits(line: str) -> bool:
            width = measure.get_text_width_height_descent(line.translate(absent), font, False)[0]
            return width <= room

        lines = []
        for rest in text.splitlines():
            while len(rest) > 1 and not fits(rest):
                end = next(n for n in range(2, len(rest) + 1) if not fits(rest[:n])) - 1
                gap = max(rest.rfind(" ", 0, end + 1), rest.rfind("-", 0, end) + 1)
                end = gap if gap > 0 else end
                lines.append(rest[:end].rstrip())
                rest = rest[end:].lstrip()
            lines.append(rest)
        return lines


def are_truetype(families: Iterable[str]) -> bool:
    return all(_file(family).lower().endswith(".ttf") for family in families)


def _file(family: str) -> str:
    return font_manager.findfont(FontProperties(family=[family]))


@cache
def _characters(family: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # a font that was removed, or has only bitmaps
        return frozenset(font_manager.get_font(_file(family)).get_charmap())
    return frozenset()


def _fallbacks() -> list[str]:
    """Upright fonts. TrueType ones come first, since publishers want those in a PDF."""
    fonts = [
        (font.name not in _FACES.values(), not font.fname.lower().endswith(".ttf"), font.name)
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    ]
    return list(dict.fromkeys(name for *_, name in sorted(fonts)))
