"""Records the contracts of a new minor release in tests/released/contracts.json. A record never changes."""

import json
import sys
from pathlib import Path

import medomni
from medomni.core.contracts.registry import formats
from medomni.core.files import json_sha256

LOCK = Path(__file__).resolve().parents[1] / "tests/released/contracts.json"
MINOR = medomni.__version__.rpartition(".")[0]
_NAMED = ("properties", "$defs")  # Their keys are names, and one can be `description`.


def shape(schema: object, *, named: bool = False) -> object:
    """A schema without its wording, and without the release that each file names."""
    if isinstance(schema, list):
        return list(map(shape, schema))
    if not isinstance(schema, dict):
        return None if schema == medomni.__version__ else schema
    return {
        key: shape(value, named=not named and key in _NAMED)
        for key, value in schema.items()
        if named or key not in ("title", "description", "examples")
    }


def present_shapes() -> dict[str, str]:
    return {
        format_.name: json_sha256(shape(json.loads(schema.read_bytes())))[:16]
        for format_, schema in sorted(formats(), key=lambda found: found[0].name)
        if schema.is_relative_to(Path(medomni.__file__).parent)
    }


def faults(
    locked: dict[str, dict[str, str]], minor: str, shapes: dict[str, str], changelog: str
) -> list[str]:
    """`locked` has each minor release's shapes, oldest first."""
    if minor not in locked:
        return [f"Release {minor} is not recorded. Run `python scripts/lock_contracts.py`."]
    entry = "".join(part for part in changelog.split("\n## ") if part.startswith(f"{minor}."))
    before = [shapes, *locked.values()][list(locked).index(minor)]
    return [
        *([] if entry else [f"CHANGELOG.md has no entry for {minor}."]),
        *(
            f"The contract {name} differs from release {minor}'s. Raise the minor release."
            for name in _changed(locked[minor], shapes)
        ),
        *(
            f"CHANGELOG.md does not say under {minor} how `{name}` has changed."
            for name in _changed(before, shapes)
            if f"`{name}`" not in entry
        ),
    ]


def _changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ after.items()})


def main() -> None:
    locked = json.loads(LOCK.read_bytes()) if LOCK.exists() else {}
    if MINOR in locked:
        sys.exit(f"Release {MINOR} is already recorded. Raise the minor release in src/medomni/__init__.py.")
    LOCK.write_text(json.dumps(locked | {MINOR: present_shapes()}, indent=2) + "\n")


if __name__ == "__main__":
    main()
