"""Running the user's own criterion, and saying what is wrong with it."""

import functools
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from sam3d.common.arrays import Array
from sam3d.criteria import CriterionError, CriterionFile, UserCriterion, compile_source
from sam3d.merging.ratios import PAIR_COLUMNS, RATIOS, Pairs, Ratio

_MODULE = "sam3d_criterion"
_Parameter = inspect.Parameter


def ratio_for(criterion: str | UserCriterion) -> Ratio:
    """The ratio that `Params.criterion` names. A file's code runs here, once for each content."""
    return RATIOS[criterion] if isinstance(criterion, str) else _user_ratio(criterion)


@functools.lru_cache(maxsize=64)
def _user_ratio(criterion: UserCriterion) -> Ratio:
    function = _load(criterion) if isinstance(criterion, CriterionFile) else criterion.function
    call = _caller(function, criterion)

    def of(pairs: Pairs) -> Array:
        # A division by zero is common inside np.where. One that reaches the result is refused.
        with _explained(criterion), np.errstate(all="ignore"):
            returned = call(pairs)
            ratios = np.asarray(returned)
        return _checked(ratios, returned, pairs, criterion)

    name = criterion.name.replace("{", "{{").replace("}", "}}")
    formula = name + "(σ {p.overlap}, sizes {p.source_size} and {p.target_size})"
    return Ratio(criterion.label, f"what {criterion.label} returns", formula, of)


def _load(criterion: CriterionFile) -> Callable[..., Any]:
    if criterion.source is None:
        raise CriterionError(
            f"The saved criterion is Python code, {criterion}, and saved code never runs unasked. "
            "If you trust it, name it yourself with --criterion FILE.py:FUNCTION. "
            "Otherwise use --criterion paper."
        )
    code = compile_source(criterion.source, criterion.path)
    module = ModuleType(f"{_MODULE}_{criterion.digest}")
    module.__file__ = str(criterion.path)
    sys.modules[module.__name__] = module  # dataclasses and numba look their module up
    with _explained(criterion):
        exec(code, vars(module))
    function: object = vars(module).get(criterion.name)
    if not callable(function):
        own = [
            name
            for name, value in vars(module).items()
            if inspect.isfunction(value) and value.__module__ == module.__name__
        ]
        raise _error(
            criterion,
            f"{criterion.path} has no function {criterion.name}. "
            f"It defines {', '.join(own) or 'none'}.",
        )
    return function


def _caller(function: Callable[..., Any], criterion: UserCriterion) -> Callable[[Pairs], Any]:
    """A function takes the pairs as one argument, or the columns that it names as several."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a compiled function need not have a signature
        return function
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    wanted = [p.name for p in named if p.name in PAIR_COLUMNS]
    others = [p for p in named if p.name not in PAIR_COLUMNS and p.default is p.empty]
    if len(others) == 1 and others[0] is named[0] and others[0].kind != _Parameter.KEYWORD_ONLY:
        if not wanted:
            return function
    elif not others and any(p.kind == p.VAR_KEYWORD for p in parameters):
        wanted = list(PAIR_COLUMNS)
    elif not named and parameters:
        return function
    if others or not wanted:
        raise _error(
            criterion,
            f"The criterion {criterion.label} cannot take ({', '.join(map(str, parameters))}). "
            f"Give it one argument for the pairs, or any of {', '.join(PAIR_COLUMNS)}.",
        )
    return lambda pairs: function(**{name: pairs[name] for name in wanted})


@contextmanager
def _explained(criterion: UserCriterion) -> Iterator[None]:
    """Turns whatever the user's code raises into an error that names its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
        if isinstance(criterion, CriterionFile):
            own_file = str(criterion.path)
        else:  # the first frame is the `with` block's, which is in this file
            own_file = frames[0].filename if frames else ""
        lines = [frame.lineno for frame in frames if frame.filename == own_file]
        where = f"{own_file}, line {lines[-1]}" if lines else f"The criterion {criterion.label}"
        what = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise _error(criterion, f"{where}: {what:.500}") from error


def _checked(ratios: Array, returned: object, pairs: Pairs, criterion: UserCriterion) -> Array:
    subject, count = f"The criterion {criterion.label} returned", len(pairs)
    remedy = f"It must return one number per pair, as an array of shape ({count},)."
    if ratios.dtype.kind not in "biuf":
        what = "None" if returned is None else f"values of type {ratios.dtype.name}"
        raise _error(criterion, f"{subject} {what}. {remedy}")
    if ratios.shape != (count,):
        what = f"an array of shape {ratios.shape}" if ratios.ndim else "a single number"
        raise _error(criterion, f"{subject} {what}. {remedy}")
    ratios = ratios.astype(np.float64)
    if len(bad := np.flatnonzero(~np.isfinite(ratios))):
        given = pairs.fresh()
        example = ", ".join(f"{name} {given[name][bad[0]]}" for name in PAIR_COLUMNS[:5])
        raise _error(
            criterion,
            f"{subject} {'NaN' if np.isnan(ratios[bad[0]]) else 'infinity'} for the pair with "
            f"{example}. Every ratio must be finite: look for a division by zero.",
        )
    return ratios


def _error(criterion: UserCriterion, message: str) -> CriterionError:
    error = CriterionError(message)
    error.criterion = criterion
    return error
