import mmap

import pytest

from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.process import render_server
from sam3d_viewer.viewport.process.messages import Detail, Draw, RenderScene
from sam3d_viewer.viewport.style import Style
from tests.viewer.viewport.shapes import ABOVE, RED, sheet


@pytest.mark.parametrize(("large_points", "first"), [(10**9, Detail.FINAL), (1, Detail.FULL)])
def test_only_a_large_scene_is_repainted_without_antialiasing_first(
    monkeypatch, large_points, first
):
    monkeypatch.setattr(render_server, "_LEAST_POINTS", large_points)
    server = render_server.RenderServer(mmap.mmap(-1, 1 << 20))
    scene = RenderScene((Pane((sheet(RED),)),), ABOVE, Style(), 32, 24)
    asked = Detail.FINAL, Detail.DRAFT, Detail.FINAL
    drawn = [server.run(Draw(scene, detail, False), "cpu").detail for detail in asked]
    assert drawn == [Detail.FINAL, first, Detail.FINAL]
