"""The `sam3d run` line that reproduces a view."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sam3d.common.settings import Context, Settings, declared, flag
from sam3d.edits.edit import Edit
from sam3d.effects import Usage
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.pins import Pin, spell_pin
from sam3d.project import Project, read_project, with_model
from sam3d.scans.options import ScanOptions
from sam3d.scans.truth.classes import spell_class_list


def run_command(
    scan_path: Path,
    options: ScanOptions,
    params: Params,
    project: Path | None = None,
    *,
    pins: Sequence[Pin] = (),
    edits: Sequence[Edit] = (),
    classes: Sequence[str] | None = None,
    name_list: Sequence[str] | None = None,
) -> str:
    """Names `project` if that file holds exactly this view, and else every non-default value that
    has an effect. Only a project can give edits, so with any it must hold the view.
    """
    scan_path = scan_path.absolute()
    # The merge tree's settings stay, since they choose even a refined result's ids.
    context = Context(shows_tree=True, keeps_ids=True)
    unused = Usage(options, params, context=context).without_effect()
    words = [str(scan_path), *_changes(options, unused), *_changes(params, unused)]
    words += [word for pin in pins for word in ("--pin", spell_pin(pin))]
    view = Project(scan_path, options, params, tuple(pins), edits=tuple(edits))
    if project and _holds(project, view):
        words = [str(project.absolute())]
        if not isinstance(params.criterion, str):  # A project's code runs only if it is named.
            words += ["--criterion", str(params.criterion)]
    elif edits:
        raise Sam3dError("A command takes edits from a project. Save the project first.")
    words += ["--classes", spell_class_list(classes)] if classes else []
    words += ["--names", spell_class_list(name_list)] if name_list else []
    out = f"{scan_path.stem.lstrip('-')}_sam3d"
    return " ".join(map(_quoted, ["sam3d", "run", words[0], "--out", out, *words[1:]]))


def _holds(file: Path, view: Project) -> bool:
    with suppress(Sam3dError):
        saved = replace(read_project(file), masks_fingerprint="", view={})
        saved = replace(saved, params=saved.params.confirmed_by(view.params))
        as_written = with_model(view.options).changed(device=None)
        return saved in (view, replace(view, options=as_written))
    return False


def _changes(settings: Settings, without: Collection[str]) -> list[str]:
    words = []
    for setting in declared(type(settings)):
        value = getattr(settings, setting.name)
        if value == setting.default or setting.name in without:
            continue
        if setting.kind is bool:
            words.append(flag(setting.name if value else f"no_{setting.name}"))
        else:
            words += [flag(setting.name), str(value)]
    return words


def _quoted(word: str) -> str:
    if os.name == "nt":  # No Windows path holds a double quote.
        return word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"'
    return shlex.quote(word)
