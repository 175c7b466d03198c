"""Reads YAML and JSON into contracts, with errors that name the file, line, field and reason.

Every YAML scalar but null is read as text, and the contract's field type converts it. So the version
`1.10`, the ICD code `038` and the code `NO` stay as they were written.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml import MappingNode, Node, SequenceNode, YAMLError
from yaml.composer import Composer
from yaml.cyaml import CSafeLoader

from medomni.core.contracts.releases import require_readable
from medomni.core.errors import ContractError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[str | int, ...]

MAX_CONFIG_BYTES = 2_000_000
MAX_VALUES = 200_000  # Counted after aliases are expanded.
MAX_DEPTH = 40


@dataclass(frozen=True)
class Document:
    """Unchecked data, and where each part of it was written."""

    source: str
    data: Any
    lines: Mapping[Location, int] = field(default_factory=dict)

    def check(self, model: type[Model], at: Location = ()) -> Model:
        """The document, or its part at `at`, as a checked contract."""
        data = self.data
        for key in at:
            data = (data or {}).get(key) if isinstance(key, str) else data[key]
        if isinstance(data, dict) and "release" in data and "release" in model.model_fields:
            require_readable(str(data["release"]), self.source)
        try:
            return model.model_validate({} if data is None else data)
        except ValidationError as error:
            problems = dict.fromkeys(self._explain(at, detail) for detail in error.errors()[:10])
            raise ContractError("\n".join(problems)) from None

    def error(self, at: Location, reason: str) -> ContractError:
        """An error about the field at `at`."""
        written = next((at[:n] for n in range(len(at), -1, -1) if at[:n] in self.lines), None)
        line = "" if written is None else f", line {self.lines[written]}"
        name = f"{'.'.join(map(str, at))}: " if at else ""
        return ContractError(f"{self.source}{line}: {name}{reason}")

    def _explain(self, at: Location, detail: ErrorDetails) -> str:
        location, context = at + detail["loc"], detail.get("ctx", {})
        reason = detail["msg"].removeprefix("Value error, ")
        match detail["type"]:
            case "unknown_field":
                location += (context["field"],)
            case "missing":
                reason = "this field is required; add it."
            case "literal_error":
                reason += "." + did_you_mean(str(detail["input"]), re.findall("'(.*?)'", context["expected"]))
            case "model_type" | "dict_type":
                reason = "expected `name: value` lines here."
            case "tuple_type":
                reason = "expected a list here, such as [a, b]."
        return str(self.error(location, reason))


class _Composer(Composer, CSafeLoader):
    """libyaml parses, many times faster than Python. Its own composer would crash on deep nesting."""

    def __init__(self, text: str | bytes) -> None:
        CSafeLoader.__init__(self, text)
        Composer.__init__(self)


class _Flattener:
    """Turns YAML nodes into plain data, noting lines and holding the limits."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.lines: dict[Location, int] = {(): 1}
        self.values = 0

    def refuse(self, node: Node, reason: str) -> ContractError:
        return ContractError(f"{self.source}, line {node.start_mark.line + 1}: {reason}")

    def flatten(self, node: Node, at: Location, depth: int = 0) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise self.refuse(node, f"over {MAX_VALUES:,} values or {MAX_DEPTH} levels; simplify the file.")
        if isinstance(node, SequenceNode):
            self.lines.update({(*at, i): item.start_mark.line + 1 for i, item in enumerate(node.value)})
            return [self.flatten(item, (*at, i), depth + 1) for i, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, at, depth + 1)
        return None if node.tag == "tag:yaml.org,2002:null" else node.value

    def _mapping(self, node: MappingNode, at: Location, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise self.refuse(key, "a field name must be plain text; put values with braces in quotes.")
            if key.tag == "tag:yaml.org,2002:merge":
                for base in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(base, MappingNode):
                        raise self.refuse(key, "`<<` must refer to `name: value` lines.")
                    merged = self.flatten(base, at, depth) | merged
            elif key.value in own:
                raise self.refuse(key, f"{key.value!r} is given twice; remove one.")
            else:
                self.lines[(*at, key.value)] = key.start_mark.line + 1
                own[key.value] = self.flatten(value, (*at, key.value), depth)
        return merged | own


def parse_yaml(text: str | bytes, source: str) -> Document:
    try:
        root = _Composer(text).get_single_node()
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        problem = getattr(error, "problem", None) or "it is not UTF-8 text; save it as UTF-8"
        raise ContractError(f"{where}: not valid YAML: {problem}.") from None
    except RecursionError:
        raise ContractError(f"{source}: nested over {MAX_DEPTH} levels deep; simplify the file.") from None
    flattener = _Flattener(source)
    return Document(source, root and flattener.flatten(root, ()), flattener.lines)


def read_document(path: Path) -> Document:
    """A YAML file that a person wrote, not yet checked."""
    if not path.is_file():
        raise ContractError(f"{path}: there is no such file. Check the path.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ContractError(f"{path}: a config may hold {MAX_CONFIG_BYTES:,} bytes. Is this the right file?")
    return parse_yaml(path.read_bytes(), str(path))


def read_yaml(path: Path, model: type[Model]) -> Model:
    return read_document(path).check(model)


def parse_json(text: str | bytes, model: type[Model], source: str) -> Model:
    import json

    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ContractError(f"{source}: not valid JSON: {error}.") from None
    return Document(source, data).check(model)


def read_json(path: Path, model: type[Model]) -> Model:
    return parse_json(path.read_bytes(), model, str(path))
