"""Checks that read the built files themselves, with none of the code that wrote them."""

import csv
import fnmatch
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from medomni.bench.arms import find_arm
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.studio.build.cohorts.test_patients import require_test_patients_pass
from medomni.studio.build.leaks.subject import Checked, NotApplicable
from medomni.studio.contracts.dummy import CANARY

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
    """The target that the cohort was chosen for must be scorable. Another may be left unscored."""
    content = checked.built.content
    target = next(t for t in content.targets if content.balanced_on in (None, t.name))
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
    seen: set[tuple[int, int]] = set()
    for position, data in checked.data_folders:
        subject, atom = str(checked.built.content.atoms[position].subject), data.parents[1]
        whole_id = re.compile(f"(?<![0-9.]){subject}(?![0-9])".encode())
        for path in filter(Path.is_file, atom.rglob("*")):
            key, found = (position, path.stat().st_ino), path.relative_to(atom.parent).as_posix().encode()
            found += b"" if key in seen else b"\n" + path.read_bytes()
            seen.add(key)
            has_id = len(subject) > 6 and subject.encode() in found and whole_id.search(found)
            if has_id or CANARY.encode() in found:
                yield f"{path.name} holds the subject's id or an identifying header."


def training_set(checked: Checked) -> Iterator[str]:
    """Models must get what agents get: the cohort's own rows, none after T, and none of its answers."""
    if checked.built.manifest.training_hash is None:
        raise NotApplicable("it was built without one")
    folder = checked.built.folder / "training"

    def scan(pattern: str) -> pl.LazyFrame:
        return pl.scan_parquet(sorted(folder.glob(pattern)), glob=False, hive_partitioning=False)

    is_late = pl.col("time") > TRAINING_PREDICTION_TIME
    has_canary = pl.any_horizontal(pl.col("code", "text_value").str.contains(CANARY))
    codes = scan("data/*/*.parquet").group_by("code").agg(late=is_late.any(), canary=has_canary.any())
    for code, late, canary in codes.sort("code").collect(engine="streaming").iter_rows():
        if late or canary or _is_label_source(checked, code):
            yield f"The training set shows {code}{' after T' * late}."
    for target in checked.task.targets:
        if scan(f"labels/{target.name}/held_out/*.parquet").select(pl.last().count()).collect().item():
            yield f"The training set holds the cohort's answers for {target.name}."
    theirs = Counter(scan("data/held_out/*.parquet").select("subject_id", "code").collect().iter_rows())
    plain = [arm for arm in checked.built.manifest.arms if arm.variant is None][:1]
    shown = Counter(
        (position, row["code"])
        for arm in plain
        for position, atom in enumerate(checked.built.content.atoms)
        for row in _rows(checked.built.atom_folder(arm, atom.atom) / "environment/data")
    )
    for code in sorted({code for _, code in theirs - shown}) if plain else ():
        yield f"Models are shown {code}, and agents are not."


def _is_label_source(checked: Checked, code: str) -> bool:
    """Whether a hidden fact is read from this code."""
    reads = checked.task.reads if checked.task.definition.template.hidden_fact else ()
    patterns = (pattern for read in reads if read.in_label for pattern in read.codes.patterns)
    return any(code == pattern or fnmatch.fnmatchcase(code, pattern) for pattern in patterns)


def label_sources_are_guarded(checked: Checked) -> Iterator[str]:
    if not checked.task.definition.template.hidden_fact:
        raise NotApplicable("it is not a hidden-fact task")
    for code in sorted({row["code"] for _, data in checked.data_folders for row in _rows(data)}):
        if _is_label_source(checked, code):
            yield f"{code} is shown, and the label is read from it."
