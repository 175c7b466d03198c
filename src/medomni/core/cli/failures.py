"""Turns the errors that a user can act on into a message and an exit code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from medomni.core.errors import MedOmniError


@contextmanager
def exit_on_failure() -> Iterator[None]:
    try:
        yield
    except MedOmniError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"Error: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
        sys.exit(1)
