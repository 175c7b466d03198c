"""Which releases' files this one reads. Contracts change only with the minor release."""

import functools
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any

from medomni import __version__
from medomni.core.errors import ContractError

_log = logging.getLogger(__name__)

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]


def _minor(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,6}", release)[:2]))


def is_before(release: str, other: str) -> bool:
    return _minor(release) < _minor(other)


def upgraded(fields: dict[str, Any], upgrades: Mapping[str, Upgrade], source: str) -> dict[str, Any]:
    """A file's fields as this release has them. `upgrades` is keyed by the release that made each change.

    Called before the fields are checked: a newer file's unknown fields are not its author's mistake.
    """
    release = str(fields["release"])
    if release == __version__ or len(written := _minor(release)) < 2:
        return fields
    if written > _minor(__version__):
        raise ContractError(
            f"{source} was written by MedOmni {release}, and this is {__version__}. Upgrade to read it."
        )
    if written < _minor(__version__):
        _warn_once(release)
    for changed_in in sorted(upgrades, key=_minor):
        if is_before(release, changed_in):
            fields = upgrades[changed_in](fields)
    return fields


@functools.cache
def _warn_once(release: str) -> None:
    _log.warning(f"Warning: reading files of MedOmni {release}. CHANGELOG.md says what has changed.")
