import os
from pathlib import Path

import pytest

from tests.naming import fake_siglip
from tests.support import unavailable

# On a desktop, real windows would fight the user for the pointer and the focus.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Threads that spin while they wait would slow the other test process.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests never touch the user's cache or settings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAM3D_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SAM3D_CONFIG", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture
def no_siglip(monkeypatch):
    """Replaces SigLIP 2, and returns the sizes of the batches of pictures that are encoded."""
    fake_siglip.install(monkeypatch)
    return fake_siglip.encoded


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        unavailable("the real data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"
