"""Choosing fonts that have a figure's characters, and wrapping text to a width."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

from font_source_sans_pro import font_files_ttf
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

_FACES = {"serif": "STIXGeneral", "sans": "Source Sans Pro"}
"""Both are installed with the package, so a figure is the same on every machine."""
_SHIPPED = (*_FACES.values(), "DejaVu Sans")
_NOT_TEXT = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

font_manager.fontManager.ttflist[:0] = [
    font_manager.FontEntry(
        fname=font_files_ttf[file], name=_FACES["sans"], weight=weight, size="scalable"
    )
    for file, weight in (("SourceSansPro", 400), ("SourceSansProSemibold", 700))
]
# A fallback font often has no bold, and its regular weight serves.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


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

    def width(self, line: str, size: float, bold: bool = False) -> float:
        absent = dict.fromkeys(map(ord, self.missing), "M")
        return size * _width(line.translate(absent), tuple(self.families), bold)

    def lines(self, text: str, size: float, room: float, bold: bool = False) -> list[str]:
        """`text` broken between words, or else within one, so that no line exceeds `room`."""

        def fits(line: str) -> bool:
            return self.width(line, size, bold) <= room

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


@lru_cache(4096)
def _width(line: str, families: tuple[str, ...], bold: bool) -> float:
    """At a size of 1."""
    font = FontProperties(family=list(families), size=1, weight="bold" if bold else "normal")
    return TextToPath().get_text_width_height_descent(line, font, False)[0]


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
        (font.name not in _SHIPPED, not font.fname.lower().endswith(".ttf"), font.name)
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    ]
    return list(dict.fromkeys(name for *_, name in sorted(fonts)))
