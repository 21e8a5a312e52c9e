"""Starting the renderer's process. This imports only the standard library, so it can run first."""

import mmap
import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

MOST_PIXELS = 3840 * 2400
HEADER_BYTES = 64
"""The shared memory's first byte asks the child to abandon a `Draw`. Pixels follow the header."""
_SHARED_BYTES = HEADER_BYTES + 4 * MOST_PIXELS

# Pixel buffers are reused from the heap instead of being mapped and zeroed anew, and idle
# threads sleep instead of spinning on the cores that the next step needs.
_CHILD_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(96 << 20),
    "MALLOC_ARENA_MAX": "2",
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_NUM_THREADS": "1",
}


class RendererProcess:
    """The renderer's child process, with its pipes and the memory that it shares with this one.

    The child ends when its input closes, which happens however the parent ends. The shared memory
    has no name in any file system, so nothing can be left behind. Start one early for
    `Canvas(renderer=...)`, and its imports overlap with the window's.
    """

    def __init__(self) -> None:
        inherited: tuple[int, ...] = ()
        if sys.platform == "win32":
            handle = uuid.uuid4().hex
        else:
            inherited = (_anonymous_file(),)
            os.ftruncate(inherited[0], _SHARED_BYTES)
            handle = str(inherited[0])
        self.shared = open_shared(handle)
        # -P and the path: the child must import this very package, whatever the working folder.
        path = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sam3d_viewer.viewport.process.child", handle],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=inherited,
            pipesize=1 << 20,
            env={**_CHILD_ENVIRONMENT, **os.environ, "PYTHONPATH": os.pathsep.join(path)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        for descriptor in inherited:
            os.close(descriptor)
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()


def open_shared(handle: str) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, _SHARED_BYTES, tagname=handle)
    return mmap.mmap(int(handle), _SHARED_BYTES)


def _anonymous_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("sam3d-frames")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
