import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import sam3d
from sam3d_viewer import cli


def viewer(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["sam3d-viewer", *map(str, arguments)])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    return ended.value.code


def test_a_figure_needs_neither_a_display_nor_qt(room, tmp_path):
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    code = "import sys; sys.modules['PySide6'] = None; from sam3d_viewer.cli import main; main()"
    options = ["--panels", "rgb,sam3d,ensemble", "--width", "777", "--transparent", "--delta", ".4"]
    files = [room, "--masks", room / "true_masks", "--out", tmp_path / "new" / "a.png"]
    done = subprocess.run(
        [sys.executable, "-c", code, "figure", *files, *options],
        env={name: value for name, value in os.environ.items() if name not in names},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    with Image.open(tmp_path / "new" / "a.png") as image:
        assert (image.width, image.mode, image.getextrema()[3]) == (777, "RGBA", (0, 255))


def test_options_shape_the_figure(room, tmp_path, monkeypatch):
    scan = "figure", room, "--masks", room / "true_masks", "--out", tmp_path / "a.svg"
    grid = "--template", "grid", "--deltas", "0.25:0.5:0.25", "--voxel-sizes", "0.08", "--no-notes"
    size = "--column", "single", "--dpi", "100", "--camera", "top"
    assert viewer(monkeypatch, *scan, *grid, *size, "--caption", "delta-0.5=δ=½ (ours)") == 0
    svg = ElementTree.parse(tmp_path / "a.svg").getroot()
    texts = " ".join(text.text for text in svg.iterfind(".//{*}text"))
    assert texts == "8 cm voxels δ = 0.25 δ=½ (ours)"
    assert float(svg.get("width").removesuffix("pt")) == pytest.approx(83 / 25.4 * 72)


def test_a_teaser_takes_its_labels_photos_and_crop(room, tmp_path, monkeypatch, capsys):
    labels = sam3d.Pipeline(sam3d.open_scan(room), room / "true_masks").run().labels
    largest = np.bincount(labels[labels >= 0]).argmax()
    scan = "figure", room, "--masks", room / "true_masks", "--out", tmp_path / "a.svg"
    teaser = "--template", "teaser", "--label", f"{largest}=$5 <b>", "--photo-frames", "2,7"
    assert viewer(monkeypatch, *scan, *teaser, "--crop", ":,:,:0.8", "--width", "200") == 0
    texts = {text.text for text in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")}
    assert {"$5 <b>", "2 of 11 frames"} <= texts and "Warning" not in capsys.readouterr().err


def test_a_teaser_takes_the_models_names(room, tmp_path, monkeypatch, no_siglip):
    scan = "figure", room, "--masks", room / "true_masks", "--out", tmp_path / "a.svg"
    teaser = "--template", "teaser", "--names", "red thing", "--photos", "0", "--width", "100"
    assert viewer(monkeypatch, *scan, *teaser) == 0
    texts = [text.text for text in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")]
    assert texts.count("red thing") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "a.gif"], "cannot be saved as .gif"),
        (["--out", "a.jpg", "--transparent"], "cannot be transparent"),
        (["--out", "a.mp4", "--width", "301"], "even width"),
        (["--width", "100000"], "width cannot be 100000"),
        (["--panels", "rgb,sam4d"], "'sam4d'"),
        (["--panels", ""], "--panels cannot hold"),
        (["--template", "pie"], "template cannot be 'pie'"),
        (["--camera", "door"], "Choose from auto"),
        (["--recipe", "Teaser"], "The project has none"),
        (["--inset", "3,4"], "two shares"),
        (["--caption", "Ours"], "KEY=TEXT"),
        (["--crop", "0.6:0.4,:,:"], "three rising ranges"),
        (["--crop", "0:1"], "three rising ranges"),
        (["--path", "top,door"], "Choose from auto"),
        (["--template", "teaser", "--label", "sofa=Mine"], "no instance of that id, name"),
        (["--cut", "nan"], "--cut cannot be nan"),
        (["--delta", "-1"], "delta cannot be -1"),
        (["--template", "levels", "--camera", "top", "--camera", "left"], "Only a comparison"),
        (["--caption", "sam4d=Ours", "--panels", "rgb"], "Choose from rgb"),
    ],
)
def test_a_mistake_gives_one_message_and_no_file(
    room, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    scan = "figure", room, "--masks", room / "true_masks", "--out", "a.png"
    assert viewer(monkeypatch, *scan, *arguments) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("Error:") == 1
    assert not list(tmp_path.iterdir())


def test_starting_the_window_loads_nothing_for_figures():
    code = (
        "import sys, sam3d_viewer.cli, sam3d_viewer.application;"
        "print(*{'matplotlib', 'av', 'torch', 'open3d'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
