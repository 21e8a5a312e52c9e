"""Reading the lists of words and numbers that a user types."""

import re
from decimal import Decimal

from sam3d.errors import Sam3dError

_MAX_RANGE = 1000


def words(*texts: str) -> tuple[str, ...]:
    """The items of comma-separated lists."""
    return tuple(word for text in texts for part in text.split(",") if (word := part.strip()))


def numbers(text: str | None, option: str) -> list[float]:
    """A list such as 0.3,0.5. An item FIRST:LAST:STEP stands for a range with both ends."""
    found: list[float] = []
    for item in words(text or ""):
        try:
            parts = [Decimal(part) for part in item.split(":")]
            first, last, step = parts if len(parts) > 1 else (parts[0], parts[0], Decimal(1))
            if not 0 <= (last - first) / step < _MAX_RANGE:
                raise ValueError(item)
            found += [float(first + i * step) for i in range(int((last - first) / step) + 1)]
        except (ArithmeticError, ValueError):
            raise Sam3dError(
                f"{option} cannot be {item!r}. Write numbers such as 0.3,0.5, or a range "
                f"FIRST:LAST:STEP of at most {_MAX_RANGE:,}."
            ) from None
    return found


def number_pair(text: str, option: str, form: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,9})\s*[,x×]\s*([0-9]{1,9})\s*", text)):
        raise Sam3dError(f"{option} cannot be {text!r}. Write two whole numbers, as {form}.")
    return int(found[1]), int(found[2])
