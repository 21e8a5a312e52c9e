"""A small generated room, and the command line run in this process."""

import functools
import json
from typing import NamedTuple

import pytest

from sam3d.cli.app import app
from sam3d.cli.running import run_app
from sam3d.demo import write_demo
from tests.cli import fake_sam


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Whether it ended with status 2 and one message, which has these words."""
        message = self.err.partition("Error: ")[2]
        one = self.err.count("Error: ") == 1 and message.count("\n") == 1
        return (self.status, self.out) == (2, "") and one and all(w in message for w in words)


@pytest.fixture
def sam3d(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            run_app(app, "sam3d", [str(argument) for argument in arguments])
        return Ran(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """Read-only by agreement. Its masks are in `true_masks`."""
    return _room(tmp_path_factory.getbasetemp())


@functools.cache
def _room(base):
    return write_demo(base / "cli-demo/room", frames=16, size=(160, 120), true_masks=True)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def sam_log(monkeypatch, tmp_path):
    """Replaces SAM, gives it an empty cache, and returns the log of its loads."""
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FAKE_SAM_LOG", str(tmp_path / "sam.log"))
    fake_sam.install(monkeypatch)
    return tmp_path / "sam.log"
