"""Checks that read the built files themselves, with none of the code that wrote them."""

import csv
import fnmatch
import json
import re
from collections.abc import Iterator
from pathlib import Path

from medomni.bench.arms import find_arm
from medomni.studio.build.checks.subject import Checked, NotApplicable
from medomni.studio.build.contracts.dummy import CANARY
from medomni.studio.build.test_patients import require_test_patients_pass

_ROUNDING_HOURS = 1e-4


def _rows(data: Path) -> Iterator[dict[str, str]]:
    with (data / "events.csv").open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def _references(data: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in (data / "references.jsonl").read_bytes().splitlines()]


def is_current(checked: Checked) -> Iterator[str]:
    built, rebuild = checked.built, f"Run `medomni studio task build {checked.built.name}`."
    for arm in built.manifest.arms:
        if arm.config_hash != checked.task.config_hash(checked.table.rules, find_arm(arm.arm), arm.variant):
            yield f"Its config has changed since the build. {rebuild}"
            return
    plain = [arm for arm in built.manifest.arms if arm.variant is None][:1]
    folders = [built.atom_folder(arm, atom.atom) for arm in plain for atom in built.content.atoms]
    staged = [(folder / "environment/data/events.csv").read_bytes() for folder in folders]
    if staged and staged != [evidence.events_csv for evidence in checked.evidence]:
        yield f"The copy now gives other evidence than was built. {rebuild}"


def test_patients(checked: Checked) -> Iterator[str]:
    if not require_test_patients_pass(checked.task):
        raise NotApplicable(
            f"none are in {checked.task.definition.cohort_path.with_suffix('.tests.yaml').name}"
        )
    yield from ()


def answers_vary(checked: Checked) -> Iterator[str]:
    """A side target with too few in a class is left unscored, and says so; the first must be scorable."""
    for position, target in enumerate(checked.built.content.targets):
        if position == 0 or target.name == checked.built.content.balanced_on:
            if len(set(checked.built.answers(target.name))) < 2:
                yield f"Every patient has the same answer for {target.name}."
            elif target.unscorable:
                yield f"{target.name} cannot be scored: {target.unscorable}."


def nothing_after_t(checked: Checked) -> Iterator[str]:
    for _, data in checked.data_folders:
        yield from (f"{row['code']} is shown after T." for row in _rows(data) if float(row["hours"] or 0) > 0)


def recordings(checked: Checked) -> Iterator[str]:
    """Each file conforms to its family, and by its own header ends by T."""
    from medomni.core.families.conformance import problems
    from medomni.core.families.probe import probe

    seen: set[int] = set()
    for position, data in checked.data_folders:
        references = _references(data)
        for family in set(checked.task.definition.cohort.converts) - checked.evidence[position].families:
            yield f"A patient has no {family}, which the cohort requires."
        for reference in references:
            path, family = data / reference["path"], reference["family"]
            if path.stat().st_ino not in seen:
                seen.add(path.stat().st_ino)
                yield from (f"A {family} file does not conform: {why}" for why in problems(family, path))
                if float(reference["start_hours"]) + probe(path, []).duration / 3600 > _ROUNDING_HOURS:
                    yield f"A {family} recording runs past T."
    if not seen and not checked.task.definition.cohort.converts:
        raise NotApplicable("it stages no files")


def no_identifiers(checked: Checked) -> Iterator[str]:
    """Dummy files carry a canary in every identifying field. A short id would be found by chance."""
    for position, data in checked.data_folders:
        subject, atom = str(checked.built.content.atoms[position].subject), data.parents[1]
        telltales = re.compile(
            f"{CANARY}|(?<![0-9.]){subject}(?![0-9])".encode() if len(subject) > 6 else CANARY.encode()
        )
        for path in filter(Path.is_file, atom.rglob("*")):
            if telltales.search(
                path.relative_to(atom.parent).as_posix().encode() + b"\n" + path.read_bytes()
            ):
                yield f"{path.name} holds the subject's id or an identifying header."


def label_sources_are_guarded(checked: Checked) -> Iterator[str]:
    if not checked.task.definition.template.hidden_fact:
        raise NotApplicable("it is not a hidden-fact task")
    patterns = {pattern for read in checked.task.reads if read.in_label for pattern in read.codes.patterns}
    for code in {row["code"] for _, data in checked.data_folders for row in _rows(data)}:
        if any(code == pattern or fnmatch.fnmatchcase(code, pattern) for pattern in patterns):
            yield f"{code} is shown, and the label is read from it."
