"""What every command runs inside: notes are shown, and errors become a message and an exit code."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from medomni.core.cli.output import log_as_notes
from medomni.core.errors import MedOmniError
from medomni.core.text import escaped

_ELSEWHERE = "name another place: MEDOMNI_HOME moves the workspace"
_FOLDER_NEEDED = "A file is where a folder is needed. Name a folder, or move the file."
_REMEDIES = {
    errno.ENOSPC: f"Free some space, as `medomni cache gc` can, or {_ELSEWHERE}.",
    errno.EDQUOT: f"Free some space, as `medomni cache gc` can, or {_ELSEWHERE}.",
    errno.EROFS: f"Make it writable, or {_ELSEWHERE}.",
    errno.EACCES: "Get permission for it, or name another place.",
    errno.ENOENT: "Check the path.",
    errno.EISDIR: "Name a file.",
    errno.ENOTDIR: _FOLDER_NEEDED,
    errno.EEXIST: _FOLDER_NEEDED,
    errno.EMFILE: "Raise the limit with `ulimit -n`, or run fewer things at once.",
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # As a shell reports these signals.


def _fail(message: object, code: int = 1) -> NoReturn:
    print(escaped(f"Error: {message}"), file=sys.stderr)
    sys.exit(code)


def _system_failure(error: Exception) -> str | None:
    """Polars passes on the system's errors as text, in exceptions of several types."""
    if found := re.search(r"\(os error (\d+)\)", str(error)):
        error = OSError(int(found[1]), os.strerror(int(found[1])))
    if not isinstance(error, OSError):
        return None
    cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    remedy = _REMEDIES.get(error.errno or 0, "Check the path, its permissions and the free disk space.")
    return f"{cause.rstrip('.')}. {remedy}"


@contextmanager
def as_command() -> Iterator[None]:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # They would see every value that is checked.
    try:
        try:
            with log_as_notes():
                yield
        finally:
            sys.stdout.flush()
    except MedOmniError as error:
        _fail(error, error.exit_code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except MemoryError:
        _fail("Out of memory. Run fewer things at once, or use a machine with more.")
    except Exception as error:
        if (message := _system_failure(error)) is None:
            raise
        try:
            sys.stdout.flush()
        except OSError:
            # Python would try once more as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(_PIPE_CLOSED)
        _fail(message)
