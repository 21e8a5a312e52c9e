import shutil
from types import SimpleNamespace

import psutil
import pytest

from sam3d import Sam3dError
from sam3d.common import capacity


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/job/step", {"job/memory.max": "900", "job/memory.stat": "anon 200\nfile 600"}),
        (
            "4:memory:/unseen",
            {"memory/memory.limit_in_bytes": "900", "memory/memory.stat": "total_rss 200"},
        ),
    ],
)
def test_a_jobs_or_containers_limit_bounds_the_free_memory(tmp_path, monkeypatch, line, files):
    unlimited = {"job/step/memory.max": "max", "job/step/memory.stat": "anon 100"}
    for name, text in {"own": f"3:cpu:/\n{line}\n", **unlimited, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(capacity, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(capacity, "_CGROUP_ROOT", tmp_path)
    assert capacity.free_memory() == 700
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=300))
    assert capacity.free_memory() == 300


def test_space_is_judged_for_a_folder_that_does_not_exist_yet(tmp_path):
    capacity.require_space(1, tmp_path / "a/b", "This", "")
    with pytest.raises(Sam3dError, match="disk space"):
        capacity.require_space(shutil.disk_usage(tmp_path).total + 1, tmp_path / "a/b", "This", "")
