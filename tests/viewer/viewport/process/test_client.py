import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from sam3d.errors import Sam3dError
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.process import backend_choice
from sam3d_viewer.viewport.process import client as client_module
from sam3d_viewer.viewport.process.client import RendererClient
from sam3d_viewer.viewport.process.messages import Keep, RenderImage, RenderScene
from sam3d_viewer.viewport.rendering.gpu_probe import hill_scene
from sam3d_viewer.viewport.style import Style
from tests.viewer.viewport.shapes import ABOVE, BLUE, RED, is_tinted, sheet


@pytest.fixture(scope="module")
def client():
    client = RendererClient()
    yield client
    client.close()


def centre(client, layer):
    return client.render_image(Pane((layer,)), ABOVE, Style(), 32, 24)[12, 16]


@pytest.mark.parametrize("mesh", [False, True])
@pytest.mark.parametrize("orthographic", [False, True])
def test_both_back_ends_draw_the_same_picture(client, mesh, orthographic):
    layers, camera = hill_scene(60)
    camera = replace(camera, orthographic=orthographic).zoom(1.5)
    job = RenderImage(RenderScene((Pane(layers),), camera, Style(mesh=mesh, cut=0.4), 200, 150), 1)
    cpu, gpu = (client.ask(job, backend).astype(int) for backend in ("cpu", "gpu"))
    assert np.mean(cpu[..., 0] < 255) > 0.3
    assert np.mean(np.abs(cpu - gpu).max(axis=2) > 8) < 0.005


def test_geometry_is_sent_once_and_again_after_it_was_dropped(client, monkeypatch):
    sent, send, layer = [], client._send, sheet(RED)
    monkeypatch.setattr(client, "_send", lambda message: (sent.append(message), send(message)))
    monkeypatch.setattr(client_module, "_MAX_UNUSED_ITEMS", 3)

    def times_sent():
        return sum(isinstance(one, Keep) and one.value is layer.geometry for one in sent)

    assert is_tinted(centre(client, layer), RED)
    assert is_tinted(centre(client, replace(layer, colors=sheet(BLUE).colors)), BLUE)
    assert times_sent() == 1
    for _ in range(4):
        centre(client, sheet(BLUE))
    assert is_tinted(centre(client, layer), RED)
    assert times_sent() == 2 and len(client._cached) <= 5


def test_a_bad_request_is_explained_and_the_next_one_works(client):
    with pytest.raises(Sam3dError, match="one colour"):
        centre(client, replace(sheet(), colors=np.zeros((1, 3), np.uint8)))
    assert is_tinted(centre(client, sheet()), RED)


def test_the_child_ends_when_its_parent_is_killed_and_the_parent_stays_light():
    script = (
        "import sys; from sam3d_viewer.viewport.process.launch import RendererProcess;"
        "child = RendererProcess(); early = 'numpy' in sys.modules;"
        "import sam3d_viewer.viewport.widget.canvas;"
        "heavy = early or {'open3d', 'numba'} & set(sys.modules);"
        "print(child.process.pid, bool(heavy), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as parent:
        pid, heavy = parent.stdout.readline().split()
        child = psutil.Process(int(pid))
        parent.kill()
    assert heavy == "False"
    psutil.wait_procs([child], timeout=20)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_a_choice_beats_the_environment_which_beats_the_remembered_back_end(monkeypatch, tmp_path):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    monkeypatch.delenv("SAM3D_RENDERER", raising=False)
    assert backend_choice.known_backend("auto") is None
    backend_choice.remember("gpu")
    assert backend_choice.known_backend("auto") == "gpu"
    monkeypatch.setenv("SAM3D_RENDERER", "cpu")
    assert (backend_choice.known_backend("auto"), backend_choice.known_backend("gpu")) == (
        "cpu",
        "gpu",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_childs_standard_input_is_not_the_pipe_that_it_waits_on(client):
    centre(client, sheet())
    assert Path(f"/proc/{client.child.process.pid}/fd/0").readlink() == Path(os.devnull)


def test_a_child_that_hangs_is_replaced(client, monkeypatch):
    centre(client, sheet())
    psutil.Process(client.child.process.pid).suspend()
    with monkeypatch.context() as patch, pytest.raises(client_module.RendererDied):
        patch.setattr(client_module, "_WATCH_SECONDS", 0.05)
        centre(client, sheet())
    assert is_tinted(centre(client, sheet()), RED)
