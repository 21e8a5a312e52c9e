"""What `Params.criterion` holds: a built-in ratio's name, or the user's own function.

Nothing here runs the user's code. `merging/user_ratio.py` does, when a merge needs it.
"""

import ast
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from sam3d.common.storage import joined_path
from sam3d.errors import Sam3dError

BUILT_IN = {"paper": "Paper", "iou": "IoU", "covisible": "Co-visible overlap"}
"""Each built-in criterion's name and label."""
_MAX_SOURCE_BYTES = 1_000_000


class CriterionError(Sam3dError):
    """The error for a user's criterion that cannot be read, fails, or has not been confirmed."""

    criterion: "UserCriterion | None" = None
    """The one whose code was running, if any was."""


@dataclass(frozen=True, repr=False)
class CriterionFile:
    """A function in a Python file, with the file's content as it was when the user named it."""

    path: Path
    name: str
    source: bytes | None = None
    """None if only a saved file named it. It is then unconfirmed, and never runs."""

    @classmethod
    def read(cls, path: Path, name: str) -> "CriterionFile":
        """The file as it is now. Its syntax is checked."""
        path = path.expanduser().absolute()
        compile_source(source := read_source(path), path)
        return cls(path, name, source)

    @property
    def label(self) -> str:
        return f"{self.path.name}:{self.name}"

    @property
    def digest(self) -> str | None:
        """The SHA-256 of the content."""
        return None if self.source is None else hashlib.sha256(self.source).hexdigest()

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    def __repr__(self) -> str:
        return f"CriterionFile({str(self)!r}, sha256={self.digest})"


@dataclass(frozen=True, eq=False)
class CriterionFunction:
    """A function given from Python. Results are kept by its identity."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    @property
    def label(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CriterionFunction) and other.function is self.function

    def __hash__(self) -> int:
        return id(self.function)

    def __str__(self) -> str:
        return f"python:{self.name}"


UserCriterion = CriterionFile | CriterionFunction


def parse_criterion(value: object) -> str | UserCriterion:
    """From what the user gave: a name, FILE.py:FUNCTION or a function. Giving it is consent."""
    if isinstance(value, UserCriterion):
        return value
    if callable(value):
        return CriterionFunction(value)
    text = str(value).strip()
    if name := _built_in(text):
        return name
    path, _, function = text.rpartition(":")
    if not (path.lower().endswith(".py") and function.isidentifier()):
        raise CriterionError(
            f"The criterion cannot be {text!r:.200}. Use {', '.join(BUILT_IN)}, or a function of "
            f"your own as {text if text.endswith('.py') else 'FILE.py'}:FUNCTION."
        )
    return CriterionFile.read(Path(path), function)


def parse_criteria(text: str) -> list[str | UserCriterion]:
    """A typed list of them. A comma within a file's path does not end its item."""
    found, item = [], ""
    for part in text.split(","):
        item += part
        if _built_in(item) or ".py:" in item.lower():
            found.append(parse_criterion(item))
            item = ""
        elif item.strip():
            item += ","
    return [*found, *map(parse_criterion, filter(None, [item.strip(", ")]))]


def _built_in(text: str) -> str | None:
    name = text.strip().lower().replace("-", "")
    return name if name in BUILT_IN else None


def saved_criterion(value: object, folder: Path) -> str | CriterionFile:
    """From what a file in `folder` says. Code that it names stays unread and unconfirmed."""
    path, _, function = str(value).rpartition(":")
    if not path:
        return str(parse_criterion(function))
    return CriterionFile(joined_path(folder, path), function)


def is_unconfirmed(criterion: str | UserCriterion) -> bool:
    """Whether it is code that a saved file names, and that the user has not agreed to run."""
    return isinstance(criterion, CriterionFile) and criterion.source is None


def criterion_label(criterion: str | UserCriterion) -> str:
    return BUILT_IN[criterion] if isinstance(criterion, str) else criterion.label


def function_names(path: Path) -> list[str]:
    """The public functions that a file defines. It is not run."""
    compile_source(source := read_source(path), path)
    names = (node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def read_source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            source = file.read(_MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise CriterionError(f"Cannot read {path}: {reason}. Check the path.") from None
    if len(source) > _MAX_SOURCE_BYTES:
        raise CriterionError(f"{path} is over 1 MB. Check that it is the right file.")
    return source


def compile_source(source: bytes, path: Path) -> CodeType:
    """The file's code, which is not run."""
    if b"\0" in source:
        raise CriterionError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    try:
        return compile(source, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise CriterionError(
            f"{path}, line {error.lineno or 1}: {type(error).__name__}: {error.msg}"
        ) from None
