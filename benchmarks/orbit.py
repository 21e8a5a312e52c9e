"""Time the 3D view at 1280×720 through a real Canvas: start, orbiting, recolouring, GUI stalls.

    python benchmarks/orbit.py [--backend cpu|gpu] [--points 100000 500000 2000000]

Orbiting counts frames while a pointer drags without pause, and is set beside the time of one
picture at full detail. Other figures are medians, from the call to the painted pixels.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sam3d_viewer.viewport.content import Geometry, Layer, Pane
from sam3d_viewer.viewport.widget.canvas import Canvas

DRAG_S = 3.0
TARGET_FPS = 20


def room(count: int, mesh: bool) -> Layer:
    """An 8×6×3 m room with 24 boxes in it, of about `count` points."""
    rng = np.random.default_rng(0)
    boxes = [(np.zeros(3), np.array([8.0, 6.0, 3.0]), -1)]
    boxes += [(rng.uniform(0, (7, 5, 0)), rng.uniform(0.3, 1.0, 3), 1) for _ in range(24)]
    area = sum(2 * size @ np.roll(size, 1) for _, size, _ in boxes)
    spacing_m = float(np.sqrt(area / count))
    points, normals, faces, labels, first = [], [], [], [], 0
    for label, (corner, size, outwards) in enumerate(boxes):
        for axis, side in np.ndindex(3, 2):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            rows, columns = np.maximum(2, np.rint(size[[u, v]] / spacing_m).astype(int))
            i, j = np.indices((rows, columns)).reshape(2, -1)
            place = np.empty((len(i), 3))
            place[:, axis], place[:, u], place[:, v] = side, i / (rows - 1), j / (columns - 1)
            cells = first + np.flatnonzero((i < rows - 1) & (j < columns - 1))
            faces.append(np.add.outer(cells, [0, 1, columns, 1, columns + 1, columns]))
            points.append(corner + place * size + rng.normal(0, spacing_m / 20, place.shape))
            normals.append(np.tile(np.eye(3)[axis] * outwards * (2 * side - 1), (len(i), 1)))
            labels.append(np.full(len(i), label, np.int32))
            first += len(i)
    triangles = np.concatenate(faces, dtype=np.int32).reshape(-1, 3) if mesh else None
    geometry = Geometry(
        np.concatenate(points), spacing_m, np.concatenate(normals, dtype=np.float32), triangles
    )
    ids = np.concatenate(labels)
    return Layer(geometry, rng.integers(70, 250, (len(boxes), 3), np.uint8)[ids], ids)


class Clock:
    """Runs the event loop, and notes the longest time for which it stood still."""

    def __init__(self) -> None:
        self.longest_stall_s = 0.0

    def until(self, action: Callable[[], object], done: Callable[[], bool]) -> float:
        loop, timer = QEventLoop(), QTimer(interval=4, timerType=Qt.TimerType.PreciseTimer)
        start = last = time.perf_counter()

        def tick() -> None:
            nonlocal last
            self.longest_stall_s = max(self.longest_stall_s, time.perf_counter() - last)
            last = time.perf_counter()
            if done():
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        action()
        loop.exec()
        timer.stop()
        return time.perf_counter() - start


def measure(canvas: Canvas, layer: Layer) -> Iterator[str]:
    clock, frames = Clock(), []

    def show(shown: Layer) -> float:
        seconds = clock.until(lambda: canvas.set_panes([Pane((shown,))]), lambda: canvas.is_current)
        clock.until(lambda: None, lambda: canvas.is_idle)
        return seconds

    canvas.fit(layer.geometry.points)
    show(layer)
    recolour_s = [show(replace(layer, colors=layer.colors // k)) for k in range(1, 6)]
    switch_s = [show(replace(layer, geometry=replace(layer.geometry))) for _ in range(3)]
    show(layer)

    def count() -> None:
        frames.append(time.perf_counter())

    def drag() -> bool:
        elapsed_s = time.perf_counter() - start
        QTest.mouseMove(canvas, QPoint(100 + int(300 * elapsed_s), 360))
        return elapsed_s > DRAG_S

    canvas.frame_shown.connect(count)
    start, left = time.perf_counter(), Qt.MouseButton.LeftButton
    dragged_s = clock.until(lambda: QTest.mousePress(canvas, left, pos=QPoint(100, 360)), drag)
    canvas.frame_shown.disconnect(count)
    release_s = clock.until(lambda: QTest.mouseRelease(canvas, left), lambda: canvas.is_idle)
    fps = len(frames) / dragged_s
    yield f"{fps:.0f}{'' if fps >= TARGET_FPS else ' (missed)'}"
    yield f"{fps * release_s:.0f}×"
    for seconds in (release_s, *map(statistics.median, (recolour_s, switch_s))):
        yield f"{1000 * seconds:.0f}"
    yield f"{1000 * clock.longest_stall_s:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--points", type=int, nargs="*", default=[100_000, 500_000, 2_000_000])
    options = parser.parse_args()
    if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app, first = QApplication([]), Pane((room(100_000, mesh=False),))
    canvas = Canvas()
    canvas.set_backend(options.backend)
    canvas.resize(1280, 720)
    canvas.show()
    start_s = Clock().until(lambda: canvas.set_panes([first]), lambda: canvas.is_current)
    print(f"Starting the renderer to its first picture: {start_s:.1f} s\n")
    print(
        "| content | orbit, frames/s | against full detail | release to full detail, ms "
        "| new colours, ms | new geometry, ms | longest GUI stall, ms |\n" + "| --- " * 7 + "|"
    )
    for count, mesh in [*((count, False) for count in options.points), (150_000, True)]:
        name = f"{count:,} {'vertices, mesh' if mesh else 'points'}"
        print(f"| {name} | {' | '.join(measure(canvas, room(count, mesh)))} |", flush=True)
    canvas.shutdown()
    app.quit()


if __name__ == "__main__":
    main()
