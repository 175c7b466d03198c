"""Errors that a user can act on. Each message names the cause and the next step."""

from collections.abc import Iterable


class MedOmniError(Exception):
    """A failed check or a refusal. Its text names the cause and the next step.

    Every error that a user can act on is of this class. Commands print it without a traceback.
    """

    exit_code = 1


class UsageError(MedOmniError):
    """The arguments make no sense together."""

    exit_code = 2


class NotInCopy(MedOmniError):
    """There is no copy of a dataset, or it lacks what a task needs. A partial set skips the task."""


class ContractError(MedOmniError):
    """A file or message does not follow its contract."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers up to three near names; empty if none is near."""
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    wanted = name.casefold()[:200]
    containing = sorted((folded for folded in by_folded if wanted and wanted in folded), key=len)
    near = list(dict.fromkeys(containing[:3] + difflib.get_close_matches(wanted, by_folded)))[:3]
    return f" Did you mean {' or '.join(repr(by_folded[folded]) for folded in near)}?" if near else ""


def unknown(kind: str, name: str, known: Iterable[str]) -> MedOmniError:
    """The error for a name that is not among the known ones."""
    names = sorted(known)
    hint = did_you_mean(name, names) or f" Known: {', '.join(names[:20]) or 'none'}."
    return MedOmniError(f"There is no {kind} named {name!r}.{hint}")
