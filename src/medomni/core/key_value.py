"""Turns `key=value` words into typed arguments, for the `meds-dev-*` commands and for tools' options."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from medomni.core.errors import UsageError, did_you_mean

_PLACEHOLDERS = {bool: "True|False", Path: "PATH", int: "INTEGER", float: "NUMBER"}


def parse(words: Sequence[str], kinds: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each key that the words name, in the type that `kinds` gives it.

    A key whose type is a list takes `[a,b]`, or is repeated. Of any other key the last value counts.
    """
    texts: dict[str, list[str]] = {}
    for key, text in map(_split, words):
        if (key := key.replace("-", "_")) not in kinds:
            hint = did_you_mean(key.lstrip("_"), kinds) or f" The keys are: {', '.join(kinds) or 'none'}."
            raise UsageError(f"There is no key {key!r}.{hint}")
        texts.setdefault(key, []).append(text.strip())
    return {key: _value(key, given, kinds[key]) for key, given in texts.items()}


def pairs(option: str, words: Sequence[str] | None) -> dict[str, str]:
    """The texts of a repeated option whose keys are the user's own, such as `--route NAME=URL`."""
    return dict(_split(word, f" after {option}") for word in words or ())


def _split(word: str, where: str = "") -> tuple[str, str]:
    key, equals, text = word.partition("=")
    if not (key and equals):
        raise UsageError(f"Write {word!r}{where} as key=value, in quotes if it holds a space.")
    return key, text


def _without_none(kind: Any) -> Any:
    others = [part for part in get_args(kind) if part is not NoneType]
    return others[0] if get_origin(kind) in (Union, UnionType) and len(others) == 1 else kind


def _value(key: str, texts: Sequence[str], kind: Any) -> Any:
    from pydantic import TypeAdapter, ValidationError  # Commands import this module at each start.

    if NoneType in get_args(kind) and texts[-1] in ("", "null", "None"):
        return None
    kind = _without_none(kind)
    try:
        if get_origin(kind) not in (list, tuple, Sequence):
            return TypeAdapter(kind).validate_python(_cleaned(texts[-1], kind))
        items = (item.strip() for text in texts for item in _items(text))
        return TypeAdapter(kind).validate_python([_cleaned(item, get_args(kind)[0]) for item in items])
    except (ValidationError, RuntimeError):  # The second is for the home of an unknown user.
        raise UsageError(f"{key} cannot be {texts[-1]!r}. Use {placeholder(kind)}.") from None


def _items(text: str) -> list[str]:
    return text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else [text]


def _cleaned(text: str, kind: Any) -> object:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]  # Hydra needs a second pair of quotes around some values.
    if get_origin(kind) is Literal:
        return {str(choice).lower(): choice for choice in get_args(kind)}.get(text.lower(), text)
    return Path(text).expanduser() if kind is Path else text


def placeholder(kind: Any) -> str:
    """How help names a value of this type."""
    kind = _without_none(kind)
    if get_origin(kind) is Literal:
        return "|".join(map(str, get_args(kind)))
    if get_origin(kind) in (list, tuple, Sequence):
        return f"[{placeholder(get_args(kind)[0])},...]"
    return _PLACEHOLDERS.get(kind, "TEXT")
