"""Code patterns: how they match, and the error when one matches nothing."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from medomni.core.errors import MedOmniError, did_you_mean
from medomni.studio.build.contracts.recipe import Codes

_WILDCARD = re.compile(r"(\*|\?|\[(?:[A-Za-z0-9](?:-[A-Za-z0-9])?)+\])")


def _escaped(text: str) -> str:
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", text)


def as_regex(patterns: Iterable[str]) -> str:
    """In syntax that RE2 and Rust share. A pattern also matches itself: units can hold brackets."""
    choices = []
    for pattern in patterns:
        pieces = _WILDCARD.split(pattern)
        wild = (({"*": ".*", "?": "."}.get(p, p) if i % 2 else _escaped(p)) for i, p in enumerate(pieces))
        choices += ["".join(wild), _escaped(pattern)]
    return f"^(?s:{'|'.join(dict.fromkeys(choices))})$"


def mention_regex(words: Iterable[str]) -> str:
    return f"(?i)(?:^|[^a-z0-9])(?:{'|'.join(map(_escaped, words))})"


def require_matches(
    selections: Sequence[tuple[str, Codes, bool]], codes: pl.Series, dataset: str, absent_tables: list[str]
) -> None:
    """Each selection is (where it is used, its codes, whether it must match something as a whole)."""
    problems = []
    for place, selection, must_match in selections:
        unmatched = [
            pattern for pattern in selection.codes if not codes.str.contains(as_regex([pattern])).any()
        ]
        if must_match and not selection.codes and not codes.str.contains(as_regex(selection.patterns)).any():
            unmatched = list(selection.patterns[:1])
        for pattern in unmatched:
            hint = did_you_mean(_WILDCARD.sub("", pattern), codes)
            problems.append(f"{place}: no code of {dataset} matches {pattern!r}.{hint}")
    if problems:
        advice = (
            "Correct the code; or, if it is right but rare, list it under `if_present` beside a common one."
        )
        if absent_tables:
            advice += f" Or add the table that holds it: this copy lacks {', '.join(absent_tables)}."
        raise MedOmniError("\n".join([*dict.fromkeys(problems), advice]))
