"""Which releases' files this one reads. Contracts change only with the minor release."""

import functools
import re
import sys

from medomni import __version__
from medomni.core.errors import ContractError


def _minor(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,6}", release)[:2]))


def require_readable(release: str, source: str) -> None:
    """Called before the fields are checked: a newer file's unknown fields are not its author's mistake."""
    if release == __version__ or len(_minor(release)) < 2:
        return
    if _minor(release) > _minor(__version__):
        raise ContractError(
            f"{source} was written by MedOmni {release}, and this is {__version__}. Upgrade to read it."
        )
    if _minor(release) < _minor(__version__):
        _warn_once(release)


@functools.cache
def _warn_once(release: str) -> None:
    print(
        f"Warning: reading files of MedOmni {release}. CHANGELOG.md says what has changed.", file=sys.stderr
    )
