"""The manual's commands and Python examples run, on a small room and with a stand-in for SAM."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from sam3d.cli.app import app
from sam3d.cli.running import run_app
from sam3d.project import Project, write_project
from sam3d.scans import ScanOptions
from sam3d.scans.surface import read_surface
from sam3d_viewer.figures import command as figure
from tests.cli.support import room, sam_log  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN = ("--scheduler", "--recipe", "sam3d-viewer my_scan")
"""These need a cluster, a saved recipe or a user, and have tests of their own."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    ours = [line for line in lines if line.startswith("sam3d")]
    return [
        shlex.split(line, comments=True) for line in ours if not any(w in line for w in NOT_RUN)
    ]


@pytest.fixture
def folder(room, tmp_path, monkeypatch, sam_log, no_siglip):  # noqa: F811
    """Holds the small room under each name that the manual uses."""
    monkeypatch.chdir(tmp_path)
    for name in ("scene0000_00", "office", "my_scan", "scans/one"):
        shutil.copytree(room, name)
    for name in ("masks", "masks/one", "office_masks_vit_h"):
        shutil.copytree(room / "true_masks", name)
    for part, name in {"color": "cam0", "depth": "lidar"}.items():
        shutil.copytree(room / part, f"capture/{name}")
    poses = [np.loadtxt(room / f"pose/{n}.txt").ravel() for n in range(16)]
    np.savetxt("capture/slam.csv", poses, delimiter=",")
    for path in room.glob("room*"):
        for place in (".", "scene0000_00", "scans/one"):
            scene = "one" if "one" in place else "scene0000_00"
            shutil.copy(path, Path(place, path.name.replace("room", scene)))
        shutil.copy(path, path.name)
    labels = np.arange(len(read_surface(room / "room_vh_clean_2.ply").points)) // 5000
    Path("truth").mkdir()
    for name in ("labels.npy", "truth/one.npy"):
        np.save(name, labels)
    write_project(Path("paper.sam3d.json"), Project(room, ScanOptions(masks=room / "true_masks")))
    return tmp_path


def run(words):
    is_figure = words[:2] == ["sam3d-viewer", "figure"]
    with pytest.raises(SystemExit) as ended:
        run_app(figure.app if is_figure else app, words[0], words[1 + is_figure :])
    assert ended.value.code == 0, words


@pytest.mark.parametrize(
    "page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, folder):
    for example in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", example):  # a file that the reader is to save
            Path(name[1]).write_text(example, "utf-8")
    for words in commands(page):
        run(words)
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, _, anchor in re.findall(
        r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
