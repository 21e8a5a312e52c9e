"""A sheet as pixels, or as a page whose words are text."""

import io
import re
import warnings
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from sam3d.common.arrays import Array
from sam3d_viewer.figures.fonts import are_truetype
from sam3d_viewer.figures.page_layout import Page

_FRAME_COLOR = "#e0203c"
_FRAME_PT = 0.8
_EXACT_DPI = 64
"""A power of two, so that pixels to inches and back loses nothing."""
_LOOKALIKES = {
    "font.serif": ["Times New Roman", "Times", "STIXGeneral"],
    "font.sans-serif": ["Verdana", "DejaVu Sans"],
}
"""For an SVG that is opened where matplotlib's fonts are not installed."""

# `Page.lacking` tells the user, once.
warnings.filterwarnings("ignore", "Glyph .* missing from font", module=__name__)


def pixels(sheet: Page) -> Array:
    """HWC uint8 RGBA, not premultiplied."""
    page = Image.new("RGBA", (sheet.width, sheet.height), (255, 255, 255, 0))
    for box, picture in sheet.pictures:
        page.paste(Image.fromarray(picture), box[:2])
    if sheet.paper:
        page = Image.alpha_composite(Image.new("RGBA", page.size, (*sheet.paper, 255)), page)
    canvas = FigureCanvasAgg(_lettered(sheet, _EXACT_DPI, sheet.families))
    canvas.draw()  # type: ignore[no-untyped-call]
    page.alpha_composite(Image.fromarray(np.asarray(canvas.buffer_rgba())))  # type: ignore[no-untyped-call]
    return np.asarray(page)


def write_sheet(path: Path, sheet: Page, in_pixels: bool) -> None:
    """In the format of the path's suffix. `in_pixels` sizes an SVG so, and not as on paper."""
    kind = path.suffix.lower()[1:]
    if kind in ("pdf", "svg"):
        page = _page(sheet, kind)
        if kind == "svg" and in_pixels:
            size = f'width="{sheet.width}" height="{sheet.height}"'.encode()
            page = re.sub(rb'width="[\d.]+pt" height="[\d.]+pt"', size, page, count=1)
        path.write_bytes(page)
        return
    image, dpi = Image.fromarray(pixels(sheet)), (sheet.dpi, sheet.dpi)
    image = image.convert("RGB") if sheet.paper else image
    if kind == "png":
        image.save(path, dpi=dpi)
    else:
        image.save(path, dpi=dpi, quality=90, subsampling=0, optimize=True)


def _page(sheet: Page, kind: str) -> bytes:
    settings = {
        "pdf.fonttype": 42 if are_truetype(sheet.families) else 3,
        "svg.fonttype": "none",
        "svg.hashsalt": "sam3d",
        "image.composite_image": False,
    }
    families, file = sheet.families, io.BytesIO()
    if kind == "svg":
        families = [*families, "serif" if families[0].startswith("STIX") else "sans-serif"]
    with matplotlib.style.context(["default", settings | _LOOKALIKES]):
        figure = _lettered(sheet, sheet.dpi, families)
        if sheet.paper:
            figure.set_facecolor("#{:02x}{:02x}{:02x}".format(*sheet.paper))
        for box, picture in sheet.pictures:
            axes = figure.add_axes(_in_shares(sheet, *box), zorder=-1)
            axes.set_axis_off()
            axes.imshow(picture, interpolation="none", aspect="auto")
        undated = {"CreationDate" if kind == "pdf" else "Date": None}
        figure.savefig(file, format=kind, metadata=undated)
    return file.getvalue()


def _lettered(sheet: Page, dpi: float, families: list[str]) -> Figure:
    """A transparent page with the sheet's words and frames."""
    figure = Figure((sheet.width / dpi, sheet.height / dpi), dpi, facecolor=(1, 1, 1, 0))
    for words in sheet.words:
        figure.text(
            words.x / sheet.width,
            1 - words.y / sheet.height,
            words.text,
            family=families,
            size=words.size * 72 / dpi,
            color=words.color,
            ha="center",
            va="baseline",
            rotation=0 if words.upright else 90,
            rotation_mode="anchor",
            parse_math=False,
            usetex=False,
        )
    for frame in sheet.frames:
        left, bottom, width, height = _in_shares(sheet, *frame)
        line = _FRAME_PT * sheet.dpi / dpi
        outline = Rectangle((left, bottom), width, height, fill=False, ec=_FRAME_COLOR, lw=line)
        figure.add_artist(outline)
    return figure


def _in_shares(
    sheet: Page, left: int, top: int, width: int, height: int
) -> tuple[float, float, float, float]:
    across, down = sheet.width, sheet.height
    return left / across, 1 - (top + height) / down, width / across, height / down
