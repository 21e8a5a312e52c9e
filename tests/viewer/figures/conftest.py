import pytest

from sam3d.progress import silent
from sam3d.project import Project
from sam3d.scans import ScanOptions
from sam3d_viewer.figures.figure_renderer import FigureRenderer
from sam3d_viewer.figures.snapshots import load
from sam3d_viewer.state.project.saved import SavedProject
from sam3d_viewer.viewport.process.client import RendererClient


@pytest.fixture(scope="module")
def renderer():
    client = RendererClient()
    yield FigureRenderer(client)
    client.close()


@pytest.fixture(scope="session")
def snapshot(room):
    return load(SavedProject(Project(room, ScanOptions(masks=room / "true_masks"))), silent)
