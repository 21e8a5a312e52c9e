"""Procedural textures: square RGB tiles from 0 to 1, which a material's colour then tints."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sam3d.common.arrays import Array
from sam3d.demo.shapes import Triple

TILE = 384
_V, _U = np.mgrid[:TILE, :TILE].astype(np.float32) / TILE


def rgb(code: str) -> Triple:
    red, green, blue = bytes.fromhex(code)
    return red / 255, green / 255, blue / 255


def plain(rng: Generator) -> Array:
    return _grey(0.96 + 0.006 * _noise(rng, 30, 30) + 0.006 * _noise(rng, 2, 2))


def wood(rng: Generator) -> Array:
    rings = np.sin(2 * np.pi * 14 * _V + 2.2 * _noise(rng, 50, 12))
    return _grey(0.9 + 0.025 * rings + 0.028 * _noise(rng, 40, 1) + 0.02 * _noise(rng, 60, 14))


def fabric(rng: Generator) -> Array:
    weave = _noise(rng, 4, 0.8) + _noise(rng, 0.8, 4)
    return _grey(0.92 + 0.017 * weave + 0.012 * _noise(rng, 22, 22))


def stripes(rng: Generator) -> Array:
    return np.asarray(fabric(rng) * _grey(0.88 + 0.12 * np.tanh(4 * np.sin(2 * np.pi * 9 * _U))))


def planks(rng: Generator) -> Array:
    row = (_V * 16).astype(int)
    along = (_U + rng.random(16)[row]) % 1 * 2
    tone = rng.normal(0.88, 0.028, (16, 2))[row, along.astype(int) % 2]
    gap = (np.arange(TILE)[:, None] % (TILE // 16) == 0) | (along % 1 < 2 / TILE)
    return _grey((tone + 0.022 * _noise(rng, 14, 0.7)) * np.where(gap, 0.8, 1))


def rug(rng: Generator, colors: Sequence[Triple]) -> Array:
    """A lattice of diamonds inside a border."""
    ground, figure = np.array(colors[:2])
    across, down = rng.integers(4, 8, 2)
    diamond = np.abs(_U * across % 1 - 0.5) + np.abs(_V * down % 1 - 0.5)
    rim = np.minimum(np.minimum(_U, 1 - _U), np.minimum(_V, 1 - _V))
    lattice = 0.4 * ((np.abs(diamond - 0.5) < 0.045) | (diamond < 0.1))
    ink = np.where(rim > 0.09, lattice, 0.75 * ((rim > 0.035) & (rim < 0.07)))[..., None]
    return np.asarray((ground + ink * (figure - ground)) * _grey(0.95 + 0.03 * _noise(rng, 1, 1)))


def landscape(rng: Generator, sky: Triple, land: Triple) -> Array:
    """Ridges that fade into a sky."""
    haze = np.array((0.98, 0.95, 0.88))
    picture = np.ascontiguousarray(sky + (haze - sky) * np.minimum(1.7 * _V, 1)[..., None])
    sun = np.hypot(_U - rng.uniform(0.2, 0.8), _V - 0.27) < 0.07
    picture[sun] = (1, 0.96, 0.82)
    for near in np.linspace(0.25, 1, 4):
        ridge = 0.36 + 0.46 * near + 0.04 * _noise(rng, 22 + 14 * near, 1)[0]
        picture[ridge < _V] = haze + (land - haze) * near
    return picture


def abstract(rng: Generator, colors: Sequence[Triple]) -> Array:
    """Overlapping discs and blocks on paper."""
    picture = np.full((TILE, TILE, 3), (0.94, 0.91, 0.85))
    for index in rng.permutation(len(colors))[:5]:
        u, v, size = rng.uniform((0.25, 0.25, 0.12), (0.75, 0.75, 0.26))
        disc = np.hypot(_U - u, _V - v) < size
        block = (np.abs(_U - u) < 0.6 * size) & (np.abs(_V - v) < 1.2 * size)
        inside = disc if rng.random() < 0.6 else block
        picture[inside] = 0.2 * picture[inside] + 0.8 * np.array(colors[index])
    return picture


def spine(rng: Generator) -> Array:
    bands = (np.abs(_V - 0.12) < 0.015) | (np.abs(_V - 0.88) < 0.015)
    title = (np.abs(_U - 0.5) < 0.16) & (np.abs(_V - 0.45) < 0.2) & (_noise(rng, 30, 4) > -0.4)
    return _grey(np.where(bands | title, 1, 0.78))


def keys() -> Array:
    return _grey(np.where((_U * 14 % 1 > 0.2) & (_V * 5 % 1 > 0.2), 1, 0.6))


def dial() -> Array:
    face = np.full((TILE, TILE, 3), 245, np.uint8)

    def stroke(hour: float, start: float, end: float, width: int) -> None:
        heading = np.array([np.sin(hour * np.pi / 6), np.cos(hour * np.pi / 6)])
        a, b = (((1 + heading * reach) * TILE / 2).astype(int).tolist() for reach in (start, end))
        cv2.line(face, a, b, (30, 30, 30), width)

    for hour in range(12):
        stroke(hour, 0.74, 0.9, 9)
    stroke(10.15, 0, 0.45, 16)
    stroke(1.8, 0, 0.68, 11)
    return face / 255


def _noise(rng: Generator, along_u: float, along_v: float) -> Array:
    """Noise of unit variance that tiles, blurred by the given numbers of texels."""
    f_u, f_v = np.fft.rfftfreq(TILE), np.fft.fftfreq(TILE)[:, None]
    blur = np.exp(-20 * (f_u * along_u) ** 2) * np.exp(-20 * (f_v * along_v) ** 2)
    field = np.fft.irfft2(np.fft.rfft2(rng.random((TILE, TILE), np.float32) - 0.5) * blur)
    return np.asarray((field - field.mean()) / field.std())


def _grey(values: Array) -> Array:
    return np.repeat(values[..., None], 3, axis=2)
