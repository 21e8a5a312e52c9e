"""LAS and LAZ files, through laspy."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.scans.limits import MAX_VERTICES, require_within
from sam3d.scans.mesh_formats.contents import SurfaceFile, damaged, read_content

_FEET_PER_METRE = 1 / 0.3048
_LINEAR_UNITS_KEY, _FEET_CODES = 3076, (9002, 9003)
"""GeoTIFF's key, and its values for the international and the US survey foot."""
_FEET_IN_WKT = re.compile(r'UNIT\["[^"]*(foot|feet)', re.IGNORECASE)


def read_las(path: Path) -> SurfaceFile:
    import laspy
    import lazrs

    try:
        with laspy.open(io.BytesIO(read_content(path))) as file:
            promised = file.header.point_count
            require_within(promised, MAX_VERTICES, "points", path, "Thin it.")
            cloud = file.read()
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, EOFError, MemoryError) as error:
        raise damaged(path) from error
    if len(cloud.points) != promised:
        raise damaged(path)
    has_colors = "red" in cloud.point_format.dimension_names
    return SurfaceFile(
        np.column_stack([cloud.x, cloud.y, cloud.z]),
        colors=np.column_stack([cloud.red, cloud.green, cloud.blue]) if has_colors else None,
        units_per_metre=_FEET_PER_METRE if _is_in_feet(cloud) else 1,
    )


def _is_in_feet(cloud: Any) -> bool:
    """Whether the file's coordinate system, as GeoTIFF keys or as WKT, says so."""
    for record in (*cloud.vlrs, *(cloud.evlrs or ())):
        keys = {key.id: key.value_offset for key in getattr(record, "geo_keys", ())}
        if keys.get(_LINEAR_UNITS_KEY) in _FEET_CODES:
            return True
        if _FEET_IN_WKT.search(getattr(record, "string", "")):
            return True
    return False
