import os
import threading

import pytest

from sam3d import Cancelled, Sam3dError
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.background.workers import Workers
from tests.viewer.driving import wait_until


def test_only_the_newest_request_is_answered(qapp):
    workers, started, go, answers = Workers(), threading.Event(), threading.Event(), []
    worker = workers.new()
    worker.submit(lambda _: (started.set(), go.wait(), "stale")[2], answers.append)
    started.wait()
    for text in ("skipped", "newest"):
        worker.submit(lambda _, text=text: text, answers.append)
    go.set()
    wait_until(lambda: workers.is_idle)
    assert answers == ["newest"]


def test_cancelling_stops_the_work_through_its_progress(qapp):
    workers, reasons = Workers(), []

    def work(progress):
        while True:
            progress("Working", 1, 2)

    workers.new().submit(work, print, reasons.append)
    wait_until(lambda: workers.status == ("Working", 1, 2))
    workers.cancel()
    workers.close()
    assert [type(reason) for reason in reasons] == [Cancelled]


def _answer(number, progress):
    if number < 0:
        raise Sam3dError("It is negative.")
    return number + 1 if number else os._exit(1)


def test_a_child_returns_its_answer_its_error_or_news_of_its_death():
    from tests.viewer import test_workers as importable

    def ask(number):
        return run_in_subprocess(importable._answer, number, progress=lambda *status: None)

    assert ask(2) == 3
    with pytest.raises(Sam3dError, match="negative"):
        ask(-1)
    with pytest.raises(Sam3dError, match="process ended"):
        ask(0)
