"""Writes atom folders, each a valid Harbor task that holds no answer."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni import __version__
from medomni.core.contracts.built_task import Limits
from medomni.core.files import json_sha256
from medomni.core.timeline.series import HOUR
from medomni.studio.build.contracts.template import SUBMISSION_PATH

_TASK_TOML = """\
schema_version = "1.4"

[metadata]
release = "{release}"

[agent]
timeout_sec = {limits.agent_timeout_sec:.1f}

[verifier]
timeout_sec = {limits.verifier_timeout_sec:.1f}

[environment]
cpus = {limits.cpus}
memory_mb = {limits.memory_mb}
network_mode = "no-network"
"""

_FORMAT_CHECK = """\
#!/bin/sh
# Checks the submission's form only. Answers are scored outside the sandbox.
file={submission}
reward=1
[ -f "$file" ] && [ "$(grep -c . "$file")" -eq {lines} ] || reward=0
for target in {targets}; do
    grep -Eqs "^$target,[-+0-9.eE]+[[:space:]]*$" "$file" || reward=0
done
mkdir -p /logs/verifier
echo "$reward" > /logs/verifier/reward.txt
"""


@dataclass(frozen=True)
class StagedFile:
    """A recording or image, ready in the cache. `parts` maps each staged path to the file with its bytes."""

    reference: dict[str, object]
    parts: dict[str, Path]


def events_csv(events: pl.DataFrame) -> bytes:
    hours = (pl.col("offset") / HOUR).round(4) + 0.0  # Adding zero turns -0.0 into 0.0.
    shown = events.select(
        hours.alias("hours"),
        "code",
        "description",
        pl.col("value").cast(pl.String).str.strip_suffix(".0"),
        "unit",
        "text",
    )
    return shown.write_csv(float_scientific=False).encode()


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Another file system, or one without hard links.
        shutil.copyfile(source, target)


def write_data(folder: Path, events: bytes, files: Sequence[StagedFile], store: Path) -> None:
    """Each file is copied once, into `store`, and linked from there to every rung that shows it."""
    (folder / "files").mkdir(parents=True)
    (folder / "events.csv").write_bytes(events)
    (folder / "references.jsonl").write_bytes("".join(f"{json.dumps(f.reference)}\n" for f in files).encode())
    for file in files:
        for name, source in file.parts.items():
            (folder / name).parent.mkdir(exist_ok=True)
            stored = store / json_sha256(str(source))
            if not stored.exists():
                store.mkdir(exist_ok=True)
                # Not a link: the cached file's times would tell in which order patients were chosen.
                shutil.copyfile(source, stored)
            link_or_copy(stored, folder / name)


def write_atom(folder: Path, data: Path, instruction: str, targets: Sequence[str], limits: Limits) -> None:
    """`data` is linked, so evidence is stored once however many arms show it."""
    shutil.copytree(data, folder / "environment/data", copy_function=link_or_copy)
    (folder / "instruction.md").write_bytes(instruction.encode())
    (folder / "task.toml").write_bytes(_TASK_TOML.format(release=__version__, limits=limits).encode())
    check = folder / "tests/test.sh"
    check.parent.mkdir()
    script = _FORMAT_CHECK.format(
        submission=SUBMISSION_PATH, lines=len(targets) + 1, targets=" ".join(targets)
    )
    check.write_bytes(script.encode())
    check.chmod(0o755)
