"""An instance's name: the one that was typed, or else the model's suggestion."""

from collections.abc import Mapping
from typing import NamedTuple

from sam3d.result import Result


class Name(NamedTuple):
    """What an instance is called, and whether a model said so."""

    text: str
    is_model_labelled: bool

    @property
    def source(self) -> str:
        """The word for its origin, in tables."""
        return "model-labelled" if self.is_model_labelled else "typed"


def instance_names(result: Result, suggested: Mapping[int, str] | None = None) -> dict[int, Name]:
    """By instance id, in ascending order. A typed name wins, and an unnamed instance is absent."""
    names = {instance: Name(text, True) for instance, text in (suggested or {}).items()}
    names |= {instance: Name(text, False) for instance, text in result.names.items()}
    return dict(sorted(names.items()))
