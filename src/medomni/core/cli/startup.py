"""For commands whose start-up is a large part of their run."""

import atexit
import gc
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import NoReturn, TypeVar

Result = TypeVar("Result")

_USUALLY, _RARELY = gc.get_threshold()[0], 200_000  # New objects between two looks for garbage.


def start_quickly(*, may_run_long: bool = False) -> None:
    """Call this first in a process that runs one command and ends."""
    gc.set_threshold(_RARELY)  # Imports leave no garbage to collect, and nor need the exit look for any.
    atexit.register(gc.freeze)
    _by_default("OPENBLAS_NUM_THREADS", "1")  # Starting a pool of them costs more than it saves.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # They would see every value that is checked.
    if not may_run_long:
        _by_default("ARROW_DEFAULT_MEMORY_POOL", "system")  # So does clearing its own pool's huge pages.
        bytes(30 << 20)  # Once glibc has freed a block this large, it reuses smaller ones, not unmaps them.


def settle_in() -> None:
    """Call this before work that can go on for hours, or its garbage would pile up."""
    if gc.get_threshold()[0] == _RARELY:
        gc.freeze()
        gc.set_threshold(_USUALLY)


def end_quickly() -> NoReturn:
    """Call this last, with every file closed: the system frees what is left faster than Python does."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _by_default(name: str, value: str) -> None:
    if name not in os.environ:
        os.putenv(name, value)  # Not in os.environ, which recipes inherit.


def beside_import(work: Callable[[], Result], module: str) -> Result:
    """Do `work` in a child process while this one imports `module`, which must not be needed for it.

    Imports hold the GIL, so a thread would gain nothing, and `multiprocessing` takes too long to import.
    """
    if not hasattr(os, "fork") or "numpy" in sys.modules:  # Its threads would not survive a fork.
        return work()
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reader)
            with open(writer, "wb") as pipe:
                pipe.write(pickle.dumps(work()))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader, "rb") as pipe:
        __import__(module)
        data = pipe.read()
    Thread(target=os.waitpid, args=(child, 0)).start()  # Its answer is here before it has ended.
    with suppress(EOFError, pickle.UnpicklingError):
        result: Result = pickle.loads(data)
        return result
    return work()  # It fails again here, where its error can be shown.
