"""What a reader may rely on: the leak checks, what they took on trust, and the size of the study."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from medomni.bench.stats import sample_size
from medomni.core.contracts.leak_checks import CheckName, CheckOutcome, LeakChecks
from medomni.core.leak_checks import read_checks
from medomni.studio.report.paper.exhibits import Cell, Exhibit, Omission, PaperTable, ShownNumber
from medomni.studio.report.paper.predictors import Predictors
from medomni.studio.report.paper.study import TaskStudy

_MOST_TRUSTED = 20
_CLAIMS: dict[CheckName, str] = {
    "whole": "No built file was edited",
    "current": "The config and the data are those of the build",
    "test patients": "Invented records get the labels and evidence that their author expects",
    "answers vary": "Each class has enough patients to be scored",
    "eligible at T": "Nobody qualifies through what was known only after T",
    "nothing after T": "No row of the evidence is from after T",
    "recordings": "No recording runs past T",
    "no identifiers": "The evidence shows no patient's id",
    "training set": "Models get no later row, and no scored patient's answer",
    "times in rows": "No fact is shown before its row was entered or revised",
    "future invariance": "Rewriting all that is dated after T changes no evidence",
    "asserted times": "Facts whose time is only asserted show no sign of the future",
    "label open at T": "The outcome is not yet decided at T",
    "label sources guarded": "The codes that define the outcome are hidden",
    "no telling feature": "No single feature nearly gives the outcome",
    "no formula": "No hidden number is a sum of shown ones",
}


def _wording(text: str) -> str | None:
    """The checks' own sentences may hold a count or an id, so only those with no number are repeated."""
    return None if re.search(r"\b\d", text) else text or None


def _remark(outcome: CheckOutcome, found: LeakChecks) -> str | None:
    for departure in (one for one in found.departures if one.check == outcome.check):
        return f"On purpose, following {departure.protocol}: {departure.reason}"
    if outcome.check == "asserted times" and found.trusted:
        tests = _wording(
            re.sub(r"^[\d,]+ tests on [\d,]+ patients", "tests", outcome.detail.partition("; ")[2])
        )
        return "; ".join(
            filter(None, [f"the times of {len(found.trusted):,} facts are taken on trust", tests])
        )
    return _wording(outcome.detail) if outcome.result == "not assessed" else None


def leak_tables(study: TaskStudy) -> Iterator[Exhibit]:
    if (found := read_checks(study.task)) is None:
        yield Omission("The leak checks", "None is recorded for this build, so nothing was proved.")
        return
    rows: list[dict[str, Cell]] = [
        {
            "Check": one.check,
            "What it would show": _CLAIMS[one.check],
            "Result": one.result,
            "Remark": _remark(one, found),
        }
        for one in found.checks
    ]
    note = (
        "T is the prediction time. A check that is not assessed has proved nothing. Checks of raw "
        "rows look at a sample of the eligible patients, and hold for that sample."
    )
    yield PaperTable("leak-checks", "leaks", "Checks for leaks", rows, [note])
    # Without a package, a code is as the data has it, and may be one patient's.
    named = [one for one in found.trusted if one.table][:_MOST_TRUSTED]
    rows = [
        {
            "Fact": one.code,
            "Why its time is not proved": _wording(one.why),
            "Adds to concordance": None if one.gain is None else ShownNumber(one.gain, places=2),
            "An author vouches": one.vouched,
        }
        for one in named
    ]
    notes = [
        "The most telling come first, with what each adds to a quick model.",
        f"There are {len(found.trusted) - len(named):,} more." * (len(found.trusted) > len(named)),
    ]
    if rows:
        yield PaperTable("taken-on-trust", "leaks", "Facts whose time is taken on trust", rows, notes)
    elif found.trusted:
        yield Omission(
            "The codes whose time is taken on trust", "A MEDS folder's codes may be single patients'."
        )


def size_table(studies: Sequence[TaskStudy], evidence: Sequence[Predictors | None]) -> Iterator[Exhibit]:
    rows: list[dict[str, Cell]] = []
    for study, own in zip(studies, evidence, strict=True):
        heads, folds = study.heads, study.task.anchors["fold"].n_unique()
        persons = heads.of(study.everyone)
        learners = (own.learners if own else 0) + persons * (folds - 1) // folds
        if study.everyone_scored and all(one.is_trained_elsewhere for one in study.everyone_scored):
            learners = 0
        for question in (one for one in study.described if one.target.kind == "binary"):
            cases, weight = study.cases(question), np.zeros(persons)
            weight[heads.person] = question.pool_weight
            rate = float(weight @ (np.bincount(heads.person, cases) > 0) / np.sum(weight))
            if 0 < (rate := float(f"{rate:.2g}")) < 1:
                rows.append(
                    {
                        "Target": f"{study.task.name}: {question.target.name}",
                        "Rate, %": f"{100 * rate:g}",
                        "Patients scored": persons,
                        "With outcome": heads.of(cases),
                        "Patients needed to validate": sample_size.to_validate(rate),
                        "Parameters supported": sample_size.parameters_supported(learners, rate)
                        if learners
                        else None,
                    }
                )
    note = (
        "By Riley's criteria, worked out after the study. To validate: an interval 0.2 wide for "
        "observed over expected events, in a random sample. Supported: the most parameters of a "
        "regression on the patients learned from, if it explains 15% of what can be explained. "
        "Flexible models need more patients."
    )
    if rows:
        yield PaperTable("sample-size", "size", "The size of the study", rows, [note])
