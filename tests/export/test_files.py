"""Output folders: one writer at a time, and all of a replacement or none of it."""

import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sam3d.errors import Sam3dError
from sam3d.export.files import OutputFolder
from tests.cli.support import contents

OLD = {"a.csv": "old a", "b.npy": "old b", "gone/c.txt": "old c"}
NEW = {"a.csv": "new", "b.npy": "new", "more/d.txt": "new"}


def write(path, files, kind="run"):
    with OutputFolder(path, kind).rewritten() as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def everything(folder):
    return contents(folder), sorted(folder.rglob("*"))


def test_a_second_run_on_a_folder_is_refused_and_harms_nothing(sam3d, room, tmp_path):
    run = ("run", room, "--masks", room / "true_masks", "--frames", ":2", "--out", tmp_path)
    with OutputFolder(tmp_path, "run").rewritten() as draft:
        (draft / "labels.npy").write_text("first")
        assert sam3d(*run).refused("Another command", str(tmp_path))
        write(tmp_path, {"x.txt": "x"}, kind="scannet-x")
    assert (tmp_path / "labels.npy").read_text() == "first"
    assert sam3d(*run).status == 0
    assert not [*tmp_path.glob("*lock"), *tmp_path.glob("*.partial")]


def test_a_second_batch_is_refused_before_any_scan(sam3d, room, tmp_path):
    with OutputFolder(tmp_path, "batch").rewritten():
        ran = sam3d("batch", room.parent, "--masks", "true_masks/../{scan}", "--out", tmp_path)
    assert ran.refused("Another command")


def test_a_failure_at_any_move_leaves_the_earlier_output(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    before, replace = everything(tmp_path), Path.replace
    for failing in itertools.count():
        moves = itertools.count()

        def move(source, target, failing=failing, moves=moves):
            if next(moves) == failing:
                raise PermissionError(errno.EACCES, "In use", str(source))
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", move)
        try:
            write(tmp_path, NEW)
            break
        except Sam3dError as error:
            assert "Close any program" in str(error)
            assert failing != 1 or f"replace {tmp_path / 'a.csv'}" in str(error)
        assert everything(tmp_path) == before
    assert failing > len(OLD) + len(NEW)
    visible = {name: text.decode() for name, text in contents(tmp_path).items() if name[0] != "."}
    assert visible == NEW and not (tmp_path / "gone").exists()


def test_a_writer_killed_half_way_is_undone_by_the_next(tmp_path):
    write(tmp_path, OLD)
    before = everything(tmp_path)
    script = f"""
import os, pathlib
from sam3d.export.files import OutputFolder
replace = pathlib.Path.replace
def move(source, target):
    replace(source, target)
    if target == pathlib.Path("added.txt"):
        os._exit(9)
pathlib.Path.replace = move
with OutputFolder(pathlib.Path(), "run").rewritten() as folder:
    for name in {["a.csv", "added.txt", "b.npy"]}:
        (folder / name).write_text("new")
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment).returncode
        == 9
    )
    folder = OutputFolder(tmp_path, "run")
    assert not folder.is_complete
    folder.require_free(["added.txt"])
    with pytest.raises(KeyboardInterrupt), folder.rewritten():
        raise KeyboardInterrupt
    assert everything(tmp_path) == before and folder.is_complete
