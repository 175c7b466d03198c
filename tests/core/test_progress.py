import logging
import os
import pickle
import pty
import queue
import sys
from logging.handlers import QueueHandler

import pytest

from medomni.core import progress
from medomni.core.cli.output import log_as_notes
from medomni.core.progress import Progress


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "medomni")
    handler = QueueHandler(queue.Queue())
    logging.getLogger("medomni").addHandler(handler)
    yield handler.queue
    logging.getLogger("medomni").removeHandler(handler)


def test_one_long_step_is_logged_again_and_again_and_nothing_is_printed(logged, monkeypatch, capfd):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.001)
    with Progress("Building"), Progress("Staging") as inner:
        inner.show("one\x1bfile")
        told = (logged.get(timeout=60).getMessage() for _ in range(10_000))
        for _ in range(2):
            assert any(line.endswith("] Staging: one file") for line in told)
    assert capfd.readouterr() == ("", "")


def test_quick_work_tells_only_its_last_state(logged, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 3600)
    with Progress("gbm") as work:
        work.show("1 of 2")
    work.show("2 of 2", last=True)
    assert logged.get_nowait().getMessage() == "gbm: 2 of 2" and logged.empty()


def test_work_under_way_can_be_sent_to_a_worker():
    with Progress("Loading") as work:
        assert pickle.loads(pickle.dumps(work)).is_due


def test_on_a_terminal_the_line_fits_and_makes_way_for_a_note(monkeypatch):
    screen, end = pty.openpty()
    seen = b""
    with open(screen, "rb"), open(end, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with log_as_notes(), Progress("x" * 200):
            while b"x" not in seen:
                seen += os.read(screen, 4096)
            logging.getLogger("medomni.any").info("A note.")
        while b"A note." not in seen:
            seen += os.read(screen, 4096)
        monkeypatch.undo()
    lines = seen.split(b"\r\x1b[K")
    assert max(map(len, lines)) < 80 and any(line.startswith(b"A note.") for line in lines)
