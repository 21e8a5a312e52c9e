"""A table of joins, each of which opens in the debugger."""

from collections.abc import Sequence

import numpy as np

from sam3d.explain import Explainer
from sam3d.explain.ancestry import Join
from sam3d.merging.tree import Site
from sam3d_viewer.widgets.table import Column


def short_place(explainer: Explainer, site: Site) -> str:
    stage = explainer.result.stage if site == explainer.last_site else None
    return stage.kind.name if stage else f"L{site.level} · {site.position}"


def join_columns(
    explainer: Explainer, joins: Sequence[Join], pairs: Sequence[tuple[int, int]]
) -> list[Column]:
    """`pairs` are the two masks to name for each join."""
    places = {join.time: short_place(explainer, join.decision.site) for join in joins}
    ends = np.array(pairs, int).reshape(-1, 2)
    groups = np.array([min(join.source_voxels, join.target_voxels) for join in joins])
    return [
        Column(
            "Where",
            np.array([join.time for join in joins]),
            places.__getitem__,
            "Level and node",
        ),
        Column("Mask", ends[:, 0], explainer.masks.brief_name),
        Column("With", ends[:, 1], explainer.masks.brief_name),
        Column("σ", np.array([join.decision.overlap for join in joins]), "d", "The overlap"),
        Column("Ratio", np.array([join.decision.ratio for join in joins]), ".2f"),
        Column("Ties", groups, "d", "The voxels that the smaller group's 2D masks had gathered"),
    ]
