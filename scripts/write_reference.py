"""Writes docs/reference/ from the code: the Python API, every command, and every contract's fields."""

import importlib.metadata
import inspect
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

import medomni
from medomni.core.cli.root import build_app
from medomni.core.contracts.registry import formats

FOLDER = Path(__file__).resolve().parents[1] / "docs/reference"
_NOTICE = "Generated from the code by `make docs`."


def _cell(text: str | None) -> str:
    """Plain text that stays so in a Markdown table; what is in backticks is left alone."""
    parts = " ".join((text or "").split()).split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "`".join(parts).replace("|", "&#124;")


def leaf_commands(command: Any = None, path: str = "medomni") -> Iterator[tuple[str, Any]]:
    command = command or typer.main.get_command(build_app())
    if not hasattr(command, "commands"):
        yield path, command
        return
    for name in command.list_commands(None):
        yield from leaf_commands(command.get_command(None, name), f"{path} {name}")


def _parameter_row(parameter: Any) -> str:
    is_option = parameter.param_type_name == "option"
    name = " / ".join(parameter.opts + parameter.secondary_opts) if is_option else parameter.name.upper()
    unset = parameter.default in (None, "") or parameter.default is False
    default = "required" if parameter.required else "" if unset else f"`{parameter.default}`"
    kind = parameter.type_descriptor.annotation
    choices = ", ".join(f"`{word}`" for word in get_args(kind)) if get_origin(kind) is Literal else ""
    return f"| `{name}` | {default} | {_cell(parameter.help)} {choices}".rstrip() + " |"


def commands_page() -> str:
    lines = [
        "# Commands",
        "",
        _NOTICE,
        "Exit 0 is success, 1 a failed check or a refusal, and 2 wrong usage.",
    ]
    for path, command in leaf_commands():
        lines += ["", f"## {path}", "", _cell(command.help)]
        if rows := [_parameter_row(one) for one in command.params if not one.hidden]:
            lines += ["", "| Argument | Default | Meaning |", "|---|---|---|", *rows]
    scripts = importlib.metadata.distribution("medomni").entry_points.select(group="console_scripts")
    for name in sorted(scripts.names - {"medomni"}):
        usage = subprocess.check_output([Path(sys.executable).with_name(name), "--help"], text=True)
        lines += ["", f"## {name}", "", "```text", usage.strip(), "```"]
    return "\n".join(lines) + "\n"


def _signature(name: str, function: Any) -> str:
    """Without annotations: the text under it says what each argument takes."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return f"```text\nmo.{name}{inspect.Signature(parameters)}\n```"


def _docstring_section(heading: str, text: str) -> str:
    text = textwrap.dedent(text).strip()
    if heading == "Args":
        rows = (
            f"| `{name}` | {_cell(meaning)} |" for name, meaning in re.findall(r"^(\w+): (.*)", text, re.M)
        )
        return "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
    return f"```pycon\n{text}\n```" if heading == "Example" else f"**{heading}:** {_cell(text)}"


def api_page() -> str:
    parts = ["# Python API", f"{_NOTICE} Begin with `import medomni as mo`."]
    for name in sorted(medomni.__all__, key=str.lower):
        member = getattr(medomni, name)
        purpose, *sections = re.split(r"^(\w+):\n", inspect.getdoc(member), flags=re.M)
        parts += [f"## {name}", *([_signature(name, member)] if inspect.isfunction(member) else [])]
        parts += [_cell(purpose), *map(_docstring_section, sections[::2], sections[1::2])]
    return "\n\n".join(parts) + "\n"


def _kind(schema: dict[str, Any]) -> str:
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if choices := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(_kind(one) for one in options if one.get("type") != "null"))
    if isinstance(items := schema.get("items"), dict):
        return f"list of {_kind(items)}"
    for values in (schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()):
        if isinstance(values, dict):
            return f"map of {_kind(values)}"
    return str(schema.get("format") or schema.get("type", "any"))


def _fields(schema: dict[str, Any]) -> list[str]:
    lines = ["", _cell(schema["description"])] if "description" in schema else []
    if "properties" not in schema:
        return [*lines, "", f"Its form: {_kind(schema)}."]
    lines += ["", "| Field | Type | Default | Meaning |", "|---|---|---|---|"]
    for name, field in schema["properties"].items():
        default = "" if field.get("default") in (None, [], {}) else _cell(f"`{json.dumps(field['default'])}`")
        default = "required" if name in schema.get("required", ()) else default
        lines.append(f"| `{name}` | {_kind(field)} | {default} | {_cell(field.get('description'))} |")
    return lines


def contract_pages() -> dict[str, str]:
    index = [
        "# Contracts",
        "",
        _NOTICE,
        "Each has a JSON Schema in the package, in a `contracts/schemas` folder.",
    ]
    index += ["", "| Contract | Files in a content folder |", "|---|---|"]
    pages = {}
    for format_, path in sorted(formats(), key=lambda found: found[0].name):
        schema = json.loads(path.read_bytes())
        files = ", ".join(f"`{pattern}`" for pattern in format_.files)
        index.append(f"| [{format_.name}](contracts/{format_.name}.md) | {files} |")
        lines = [f"# Contract `{format_.name}`", *_fields(schema)]
        for name, part in schema.get("$defs", {}).items():
            lines += ["", f"## {name}", *_fields(part)]
        pages[f"contracts/{format_.name}.md"] = re.sub(r"  +\|", " |", "\n".join(lines)) + "\n"
    return pages | {"contracts.md": "\n".join(index) + "\n"}


def pages() -> dict[Path, str]:
    return {
        FOLDER / name: text
        for name, text in {
            "commands.md": commands_page(),
            "python.md": api_page(),
            **contract_pages(),
        }.items()
    }


def main() -> None:
    for old in FOLDER.rglob("*.md"):
        old.unlink()
    for path, text in pages().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
