"""Writing a page: as pixels, or as a PDF or SVG whose captions stay text."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from PIL import Image

from sam3d.common.arrays import Array
from sam3d_viewer.figures.fonts import are_truetype
from sam3d_viewer.figures.page import Page

_EXACT_DPI = 64
"""A power of two, so that pixels to inches and back loses nothing."""
_SIMILAR_FONTS = {
    "font.serif": ["Times New Roman", "Times", "STIXGeneral"],
    "font.sans-serif": ["Source Sans 3", "Calibri", "Arial", "DejaVu Sans"],
}
"""For an SVG that is opened where the figure's fonts are not installed."""

# `Page.warning` tells the user, once.
warnings.filterwarnings("ignore", "Glyph .* missing from font", module=__name__)


def pixels(page: Page) -> Array:
    """HWC uint8 RGBA, not premultiplied."""
    color = (*page.background, 255) if page.background else (255, 255, 255, 0)
    output = Image.new("RGBA", (page.width, page.height), color)
    behind = [shape for shape in page.shapes if shape.is_behind]
    _overprint(output, replace(page, shapes=behind, text_lines=[]))
    for box, picture in page.pictures:
        output.alpha_composite(Image.fromarray(picture), box[:2])
    _overprint(output, replace(page, shapes=[s for s in page.shapes if not s.is_behind]))
    return np.asarray(output)


def write_page(path: Path, page: Page, in_pixels: bool) -> None:
    """Write in the format of the path's suffix. `in_pixels` sizes an SVG in pixels, not points."""
    kind = path.suffix.lower()[1:]
    if kind in ("pdf", "svg"):
        output = _vector_file(page, kind)
        if kind == "svg" and in_pixels:
            size = f'width="{page.width}" height="{page.height}"'.encode()
            output = re.sub(rb'width="[\d.]+pt" height="[\d.]+pt"', size, output, count=1)
        path.write_bytes(output)
        return
    image, dpi = Image.fromarray(pixels(page)), (page.dpi, page.dpi)
    image = image.convert("RGB") if page.background else image
    if kind == "png":
        image.save(path, dpi=dpi)
    else:
        image.save(path, dpi=dpi, quality=90, subsampling=0, optimize=True)


def _vector_file(page: Page, kind: str) -> bytes:
    settings = {
        "pdf.fonttype": 42 if are_truetype(page.families) else 3,
        "svg.fonttype": "none",
        "svg.hashsalt": "sam3d",
        "image.composite_image": False,
    }
    families, file = page.families, io.BytesIO()
    if kind == "svg":
        families = [*families, "serif" if families[0].startswith("STIX") else "sans-serif"]
    with matplotlib.style.context(["default", settings | _SIMILAR_FONTS]):
        figure = _text_layer(page, page.dpi, families)
        if page.background:
            figure.set_facecolor("#{:02x}{:02x}{:02x}".format(*page.background))
        for box, picture in page.pictures:
            axes = figure.add_axes(_in_shares(page, *box), zorder=-1)
            axes.set_axis_off()
            axes.imshow(picture, interpolation="none", aspect="auto")
        undated = {"CreationDate" if kind == "pdf" else "Date": None}
        figure.savefig(file, format=kind, metadata=undated)
    return file.getvalue()


def _text_layer(page: Page, dpi: float, families: list[str]) -> Figure:
    """A transparent figure with the page's text and shapes."""
    figure = Figure((page.width / dpi, page.height / dpi), dpi, facecolor=(1, 1, 1, 0))
    for text_line in page.text_lines:
        figure.text(
            text_line.x / page.width,
            1 - text_line.y / page.height,
            text_line.text,
            family=families,
            size=text_line.size * 72 / dpi,
            color=text_line.color,
            weight="bold" if text_line.bold else "normal",
            ha=text_line.align,
            va="baseline",
            rotation=0 if text_line.upright else 90,
            rotation_mode="anchor",
            parse_math=False,
            usetex=False,
        )
    for shape in page.shapes:
        polygon = Polygon(
            shape.points / (page.width, -page.height) + (0, 1),
            closed=shape.is_closed,
            facecolor=shape.fill or "none",
            edgecolor=shape.stroke or "none",
            linewidth=shape.width * 72 / dpi,
            joinstyle="round",
            capstyle="round",
            snap=False,
            zorder=-2 if shape.is_behind else 1,
        )
        figure.add_artist(polygon)
    return figure


def _overprint(output: Image.Image, page: Page) -> None:
    """Draw the page's shapes and text over `output`."""
    if page.shapes or page.text_lines:
        canvas = FigureCanvasAgg(_text_layer(page, _EXACT_DPI, page.families))
        canvas.draw()  # type: ignore[no-untyped-call]
        output.alpha_composite(Image.fromarray(np.asarray(canvas.buffer_rgba())))  # type: ignore[no-untyped-call]


def _in_shares(
    page: Page, left: int, top: int, width: int, height: int
) -> tuple[float, float, float, float]:
    across, down = page.width, page.height
    return left / across, 1 - (top + height) / down, width / across, height / down
