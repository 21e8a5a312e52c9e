"""How large a scan may be. Each limit is checked before the memory for it is asked for."""

from sam3d.errors import Sam3dError

ROOM_AREA_M2 = 50
"""The surface of a typical room, for which budgets of frames and views are given."""
THIN_ABOVE_FRAMES = 400
MAX_USED_FRAMES = 20_000
MAX_LISTED_FRAMES = 1_000_000
MAX_IMAGE_PIXELS = 64_000_000
MAX_IMAGE_BYTES = 512_000_000
MAX_SENSOR_NAME_BYTES = 4096
MAX_TEXT_BYTES = 512_000_000
MAX_SURFACE_BYTES = 8_000_000_000
MAX_VERTICES = 100_000_000
MAX_DISTANCE_M = 1e8


def require_within(amount: int, limit: int, unit: str, where: object, remedy: str) -> None:
    if amount > limit:
        raise Sam3dError(f"{where} has {amount:,} {unit}, over the limit of {limit:,}. {remedy}")
