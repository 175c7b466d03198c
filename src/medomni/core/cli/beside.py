"""Work done on another core while a command imports what it needs next."""

import os
import pickle
import sys
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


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
    if os.waitpid(child, 0)[1]:
        return work()  # It fails again here, where its error can be shown.
    result: Result = pickle.loads(data)
    return result
