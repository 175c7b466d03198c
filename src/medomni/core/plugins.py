"""Finds what the projects and outside packages register under the `medomni.*` entry points."""

import functools
import logging
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from medomni import __version__
from medomni.core.errors import MedOmniError, unknown

_log = logging.getLogger(__name__)

PREFIX = "medomni."
# A plug-in that was written for one of these works with this release, whatever upper bound it gives.
_SERVED_RELEASES = ("0.3.0", __version__)

# Each kind: what must be registered, and the attributes by which Core, which imports no project, knows one.
KINDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "arms": ("an Arm", ("name", "encoders", "variants")),
    "builders": ("a builder class", ("version_of", "build")),
    "checks": ("a Checks", ("checks",)),
    "commands": ("a Commands", ("groups", "functions")),
    "content": ("a package", ("__path__",)),
    "contracts": ("a package", ("__path__",)),
    "metrics": ("a Metric", ("value", "worst")),
    "providers": ("a Provider class", ("base_url", "apis", "call", "owns")),
    "runners": ("a Runner class", ("refusal",)),
    "samples": ("a function", ("__call__",)),
    "services": ("a service class", ("serve",)),
    "tools": ("a tool class", ("run",)),
}


class BrokenPlugin(MedOmniError):
    """It cannot be used, and everything else still can."""


class NameClash(MedOmniError):
    """Neither is picked: a result must never depend on the order of installation."""


@functools.cache
def registered() -> EntryPoints:
    everything = entry_points()
    groups = sorted(group for group in everything.groups if group.startswith(PREFIX))
    return EntryPoints(point for group in groups for point in everything.select(group=group))


@functools.cache
def report_skipped(reason: str) -> None:
    """Once in a process, however often the plug-in is looked for."""
    _log.warning(f"Skipped: {reason}")


def is_ours(point: EntryPoint) -> bool:
    return point.value.startswith(PREFIX)


def package_of(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.value


def _other_release(point: EntryPoint) -> str | None:
    """Why the package's own dependencies rule this release out, if they do."""
    if is_ours(point) or point.dist is None:
        return None
    from packaging.requirements import InvalidRequirement, Requirement

    for line in point.dist.requires or ():
        try:
            needed = Requirement(line)
        except InvalidRequirement:
            continue
        applies = needed.name.lower() == "medomni" and (not needed.marker or needed.marker.evaluate())
        if applies and not any(needed.specifier.filter(_SERVED_RELEASES, prereleases=True)):
            return (
                f"{package_of(point)} is for medomni{needed.specifier}, and this is {__version__}. "
                "Install a version of it for this release."
            )
    return None


def _the_one(kind: str, name: str) -> EntryPoint:
    points = list(registered().select(group=PREFIX + kind, name=name))
    if not points:
        raise unknown(kind.removesuffix("s"), name, names(kind))
    first, *others = [point for point in points if not _other_release(point)] or points[:1]
    if others:
        raise NameClash(
            f"Both {package_of(first)} and {package_of(others[0])} register {name!r} in {PREFIX}{kind}. "
            "Uninstall one of them."
        )
    return first


def _try_commands(commands: Any) -> None:
    """One signature that Typer cannot take would otherwise break `medomni --help`."""
    import typer

    for function in commands.functions.values():
        app = typer.Typer()
        app.command()(function)
        typer.main.get_command(app)


def load_point(point: EntryPoint) -> Any:
    kind = point.group.removeprefix(PREFIX)
    if reason := _other_release(point):
        raise BrokenPlugin(reason)
    try:
        if kind not in KINDS:
            raise unknown("kind of plug-in", kind, KINDS)
        loaded = point.load()
        expected, attributes = KINDS[kind]
        if not all(hasattr(loaded, attribute) for attribute in attributes):
            raise TypeError(f"it is not {expected}")
        if kind == "commands" and not is_ours(point):
            _try_commands(loaded)
    except (Exception, SystemExit) as error:
        raise BrokenPlugin(
            f"The plug-in {point.name!r} of {package_of(point)} ({point.value}) did not load: "
            f"{str(error).rstrip('.')}. Reinstall or uninstall its package."
        ) from error
    return loaded


def names(kind: str) -> list[str]:
    return sorted(registered().select(group=PREFIX + kind).names)


def our_names(kind: str) -> list[str]:
    return sorted(point.name for point in registered().select(group=PREFIX + kind) if is_ours(point))


def load(kind: str, name: str) -> Any:
    """The object registered as `name` in the group `medomni.<kind>`."""
    return load_point(_the_one(kind, name))


def load_all(kind: str) -> dict[str, Any]:
    """All of a group. One that does not load is named and skipped, so that the others still work."""
    loaded = {}
    for name in names(kind):
        try:
            loaded[name] = load(kind, name)
        except BrokenPlugin as error:
            report_skipped(str(error))
    return loaded


def problem(point: EntryPoint) -> MedOmniError | None:
    """Why this entry point cannot be used, if it cannot."""
    try:
        if not _other_release(point):
            _the_one(point.group.removeprefix(PREFIX), point.name)
        load_point(point)
    except (BrokenPlugin, NameClash) as error:
        return error
    return None
