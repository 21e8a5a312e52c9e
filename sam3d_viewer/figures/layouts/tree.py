"""The merge tree, drawn from the frames on the left to the root on the right."""

import numpy as np

from sam3d.merging.shape import Site
from sam3d_viewer.figures.diagrams import Method
from sam3d_viewer.figures.layouts.geometry import Rect, circle, s_curve
from sam3d_viewer.figures.layouts.sheet import LEADING, Sheet

_MOST_LEAVES = 128
"""A longer scan is drawn from the first level that has no more nodes than this."""
_BRANCHES_SHARE = 0.24
_LINK_SHARE = 0.045
_GROWTH = 1.35
"""Each level's pictures are this much wider than those of the level below."""


def add_tree(sheet: Sheet, method: Method, area: Rect) -> None:
    """Low levels are lines, and high ones pictures. The path of the merge on show stands out."""
    theme, size = sheet.theme, sheet.small
    area = area._replace(height=area.height - LEADING * size * sheet.recipe.notes)
    rects = _node_rects(method, area)
    shown, first = method.merge_site, min(site.level for site in rects)

    def is_on_path(site: Site) -> bool:
        low, high = sorted((site, shown))
        return low.position >> (high.level - low.level) == high.position

    for site in sorted(rects, key=is_on_path):
        rect, color = rects[site], theme.accent if is_on_path(site) else theme.line
        if parent := rects.get(Site(site.level + 1, site.position // 2)):
            width = 0.35 + 0.08 * (site.level - first) + 0.45 * is_on_path(site)
            sheet.line(s_curve((rect.right, rect.y), (parent.left, parent.y)), color, width)
        if site in method.nodes:
            outline = rect.outline(2.5 * sheet.unit)
            sheet.polygon(outline, theme.paper, color, 0.5 + 0.3 * is_on_path(site), behind=True)
            sheet.place(method.nodes[site], rect.grown(-sheet.unit))
    if shown in rects and shown not in method.nodes:
        sheet.polygon(circle(rects[shown][:2], 1.7 * sheet.unit), theme.accent, theme.paper, 0.5)
    if sheet.recipe.notes:
        y, levels = area.bottom + 1.15 * size, {site.level for site in method.nodes}
        for level in sorted(levels):
            sheet.write(f"Level {level}", rects[Site(level, 0)].x, y, size, theme.note)
        if 0 not in levels:
            sheet.write(
                f"{method.level_sizes[0]:,} frames", area.left, y, size, theme.note, align="left"
            )


def _node_rects(method: Method, area: Rect) -> dict[Site, Rect]:
    """Where each node is drawn. One without a picture is a point."""
    sizes, pictured = method.level_sizes, sorted({site.level for site in method.nodes})
    lined = [level for level in range(pictured[0]) if sizes[level] <= _MOST_LEAVES]
    left, link = area.left + _BRANCHES_SHARE * area.width * bool(lined), _LINK_SHARE * area.width
    widths = _GROWTH ** np.arange(len(pictured))
    widths *= (area.right - left - link * (len(pictured) - 1)) / widths.sum()
    aspect, rects = next(iter(method.nodes.values())).aspect, dict[Site, Rect]()
    band = area.height / sizes[pictured[0]]

    def middle(level: int, position: int) -> float:
        """Each of the lowest pictures has a band of the height, which its frames share."""
        if level > pictured[0]:
            children = range(2 * position, min(2 * position + 2, sizes[level - 1]))
            return float(np.mean([middle(level - 1, child) for child in children]))
        per_band = 1 << (pictured[0] - level)
        own, within = divmod(position, per_band)
        count = min(per_band, sizes[level] - own * per_band)
        return area.top + band * (own + 0.5 + (within + 0.5 - count / 2) / per_band)

    for number, level in enumerate(lined):
        x = area.left + (left - area.left) * number / len(lined)
        rects |= {Site(level, n): Rect(x, middle(level, n), 0, 0) for n in range(sizes[level])}
    for level, width in zip(pictured, widths.tolist(), strict=True):
        height = min(width / aspect, 0.94 * band * (1 if sizes[level] > 2 else 1.4))
        height = (
            min(height, 0.94 * area.height / sizes[level])
            if sizes[level] > 1
            else min(width / aspect, area.height)
        )
        for position in range(sizes[level]):
            y = float(
                np.clip(middle(level, position), area.top + height / 2, area.bottom - height / 2)
            )
            rects[Site(level, position)] = Rect(left, y - height / 2, width, height)
        left += width + link
    return rects
