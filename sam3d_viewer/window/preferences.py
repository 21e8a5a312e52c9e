"""What the viewer remembers between runs. `SAM3D_CONFIG` moves it."""

import os
from pathlib import Path

import platformdirs
from PySide6.QtCore import QSettings

_MOST_RECENT = 10


def config_folder() -> Path:
    return Path(os.environ.get("SAM3D_CONFIG") or platformdirs.user_config_dir("sam3d"))


def preferences() -> QSettings:
    return QSettings(str(config_folder() / "viewer.ini"), QSettings.Format.IniFormat)


def recent() -> list[tuple[Path, str]]:
    """Scans and projects, newest first, each with its scan options as JSON."""
    stored, found = preferences(), []
    for index in range(stored.beginReadArray("recent")):
        stored.setArrayIndex(index)
        found.append((Path(str(stored.value("path"))), str(stored.value("options"))))
    stored.endArray()
    return found


def remember_recent(path: Path, options: str = "{}") -> None:
    entries = [(path, options), *(entry for entry in recent() if entry[0] != path)]
    stored = preferences()
    stored.beginWriteArray("recent")
    for index, entry in enumerate(entries[:_MOST_RECENT]):
        stored.setArrayIndex(index)
        stored.setValue("path", str(entry[0]))
        stored.setValue("options", entry[1])
    stored.endArray()
