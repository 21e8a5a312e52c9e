"""Refinement's tuning constants. `benchmarks/quality.py --constants` halves and doubles each."""

DEPTH_TOLERANCE_M = 0.03
"""A frame sees a vertex whose depth agrees within this, and within as much again for every 3 m."""
PRIOR_VIEWS = 0.5
"""Doubt weighs as much as this many whole views, so that one view counts for less than twenty."""
GAP_M = 0.15
"""Superpoints this near are neighbours too, since scans lose thin and dark surfaces."""

EVEN_AFFINITY = 0.23
"""The affinity that scores 0.5 for a group of `PART_M2`, where shape says nothing."""
PART_M2 = 0.1
SIZE_POWER = 0.15
"""SAM outlines a large part on its own more often than a small one, so that needs more votes."""
SHAPE_WEIGHT = 0.5
"""How much a long border and a convex one count for a join, and a concave one against it."""
LEAST_OUTLINE = 0.2
"""Against the minimum size, a group's area counts times its mean IoU with a mask, or times this."""

PLANE_M2 = 2.0
"""The least area of a wall, a floor or a ceiling."""
PLANE_TOLERANCE_M = 0.04
PLANE_BEHIND = 0.15
"""A table top has more than this share of its surroundings behind it, and a wall has less."""
OFF_PLANE = 0.7
"""Scales the odds of a join between such a plane and anything else."""

PATCH_VERTICES = 6
"""The least size of the pieces in which a segment can be cut."""
CUT_AFFINITY = 0.4
"""Within a wall or floor, a thing stays apart if its affinity with the rest is under this,"""
CUT_OUTLINE = 0.5
"""its or the rest's mean IoU with a 2D mask is over this,"""
CUT_CONTRAST = 30.0
"""and the colour changes by more than this at its border, in RGB from 0 to 255."""
