"""Finds what the projects and outside packages register under the `medomni.*` entry points."""

import functools
import sys
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from medomni.core.errors import MedOmniError, unknown

PREFIX = "medomni."


@functools.cache
def registered() -> EntryPoints:
    everything = entry_points()
    groups = sorted(group for group in everything.groups if group.startswith(PREFIX))
    return EntryPoints(point for group in groups for point in everything.select(group=group))


def _points(kind: str) -> dict[str, EntryPoint]:
    points: dict[str, EntryPoint] = {}
    for point in registered().select(group=PREFIX + kind):
        if (first := points.setdefault(point.name, point)).value != point.value:
            raise MedOmniError(
                f"Both {first.value} and {point.value} register {point.name!r} in {PREFIX}{kind}. "
                "Uninstall one of their packages."
            )
    return points


def names(kind: str) -> list[str]:
    return sorted(_points(kind))


def load(kind: str, name: str) -> Any:
    """The object registered as `name` in the group `medomni.<kind>`."""
    points = _points(kind)
    if name not in points:
        raise unknown(kind.removesuffix("s"), name, points)
    try:
        return points[name].load()
    except Exception as error:
        raise MedOmniError(
            f"The plug-in {name!r} ({points[name].value}) did not load: {error}. Reinstall its package."
        ) from error


def load_all(kind: str) -> dict[str, Any]:
    """All of a group. One that does not load is named and skipped, so that the others still work."""
    loaded = {}
    for name in names(kind):
        try:
            loaded[name] = load(kind, name)
        except MedOmniError as error:
            print(f"Skipped: {error}", file=sys.stderr)
    return loaded
