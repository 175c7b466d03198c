"""The report's opening sentences, and what it says of runs that have no score."""

from unittest.mock import Mock

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from medomni.bench.models.runner import ModelRunner
from medomni.bench.run import run
from medomni.bench.runners.base import Predictions, TaskRefused
from medomni.bench.scoring.compare import compare
from medomni.bench.scoring.score import score
from medomni.core.contracts.twins import MEMORISED
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.studio.report.analysis import WorkspaceRecords, analyse
from medomni.studio.report.findings import Conclusions
from medomni.studio.report.score_table import private_table
from medomni.studio.report.write import write_report
from tests.bench.built import write_task
from tests.bench.scoring.recorded import write_run
from tests.studio.report.reading import svg_texts
from tests.studio.report.study import ARMS, guesses


@pytest.fixture
def task(workspace):
    return write_task(workspace, {"death": [0, 1] * 50}, arms=ARMS)


def analysis_of(workspace):
    return analyse(WorkspaceRecords.read(workspace), None)[0][0]


def found(workspace):
    return " ".join(Conclusions(analysis_of(workspace)).sentences)


def test_a_clear_winner_beats_the_baseline_and_was_helped_by_encoders(workspace, task):
    write_run(workspace, task, "trees", guesses(task, 0.5, 0), arm=None)
    write_run(workspace, task, "llm", guesses(task, 0.5, 1))
    write_run(workspace, task, "llm", guesses(task, 3, 2), arm="encoders")
    text = found(workspace)
    paired = compare(workspace, select(workspace, task=task.name), "llm:encoders", "trees").overall
    assert text.startswith("llm:encoders is best.") and "Encoders helped llm:encoders" in text
    assert (
        f"llm:encoders beats the baseline, trees. The difference for llm:encoders is {paired.difference:+.3f}"
        in text
    )
    assert "Not told apart from it: llm:no-perception." in text


def test_a_tie_has_no_winner(workspace, task):
    for arm in (None, *ARMS):
        write_run(workspace, task, "llm" if arm else "trees", guesses(task, 1, 0), arm=arm)
    text = found(workspace)
    assert text.startswith("No one is shown to be best. llm:encoders shares the highest score with")
    assert "No agent is shown to beat" in text and "Encoders are not shown to help or harm" in text


def test_the_luckiest_of_many_alike_is_judged_among_all_pairs(workspace, task):
    random = np.random.default_rng(3)
    for number in range(12):
        write_run(workspace, task, f"m{number}", random.random(100).tolist(), arm=None)
    conclusions = Conclusions(analysis_of(workspace))
    plain = [one.result.p_value for one in conclusions.tests]
    expected = multipletests([*plain, *[1] * (66 - 11)], method="holm")[1][:11]
    assert [one.result.p_adjusted for one in conclusions.tests] == pytest.approx(expected)
    assert min(plain) < 0.05 and "and it is better than" not in conclusions.sentences[0]


@pytest.mark.parametrize("flag", [MEMORISED, "failed leak checks: no formula", "ran with no sandbox"])
def test_a_side_that_may_have_seen_the_answers_is_never_called_best(workspace, task, flag):
    write_run(workspace, task, "trees", guesses(task, 0.5, 0), arm=None)
    write_run(workspace, task, "llm", guesses(task, 3, 1), flags=(flag,))
    text = found(workspace)
    assert text.startswith("trees has no rival") and "beats" not in text
    assert f"Left out of these findings ({flag.partition(':')[0]}): llm:no-perception." in text


def test_a_side_that_ran_only_an_easy_task_is_compared_on_that_alone(workspace, task):
    other = write_task(workspace, {"death": [0, 1] * 50}, "toy_other@n100")
    for one in (task, other):
        write_run(workspace, one, "steady", guesses(one, 1, 0), arm=None)
    write_run(workspace, task, "picky", guesses(task, 3, 0), arm=None)
    (analysis,), _ = analyse(
        WorkspaceRecords.read(workspace), select(workspace, task=[task.name, other.name])
    )
    first = Conclusions(analysis).sentences[0]
    assert first.startswith("No one is shown to be best. steady has the highest score of those with the most")
    assert first.endswith("On the targets that each shares with it, it is worse than picky.")


def test_a_refused_training_is_not_called_not_run(workspace, task, monkeypatch):
    monkeypatch.setattr(ModelRunner, "predict", Mock(side_effect=TaskRefused("Too few deaths.")))
    write_run(workspace, task, "trees", guesses(task, 1, 0), arm=None)
    run(workspace, select(workspace, task=task.name), model="logistic")
    analysis = analysis_of(workspace)
    (group,) = private_table(analysis, analysis.scores.rows).groups
    assert (group.lines[-1].label, group.lines[-1].notes) == (
        "logistic",
        ["training refused: Too few deaths."],
    )


def test_the_terminal_says_why_a_training_was_refused(workspace, task, monkeypatch):
    monkeypatch.setattr(ModelRunner, "predict", Mock(side_effect=TaskRefused("Too few deaths.")))
    why, alone = "training refused: Too few deaths.", select(workspace, task=task.name)
    run(workspace, alone, model="logistic")
    with pytest.raises(MedOmniError, match=why):
        score(workspace, alone)
    write_run(workspace, task, "trees", guesses(task, 1, 0), arm=None)
    assert score(workspace, alone).notes == (f"logistic on {task.name}: {why}",)

    other = write_task(workspace, {"death": [0, 1] * 10}, "toy_other@n20")
    monkeypatch.setattr(ModelRunner, "predict", lambda *_: Predictions({"death": np.linspace(0, 1, 20)}))
    run(workspace, select(workspace, task=other.name), model="logistic")
    report = score(workspace, select(workspace, task=[task.name, other.name]))
    reasons = {(row.intelligence, row.task): row.reason for row in report.rows}
    assert (reasons["logistic", task.name], reasons["trees", other.name]) == (why, "not run")
    assert why in report.text()


def test_rescaled_probabilities_are_said_to_be(workspace):
    task = write_task(
        workspace,
        {"death": [0, 1] * 10},
        atom_fields=[{"weight": 9}, {"weight": 1}] * 10,
        balanced_on="death",
    )
    write_run(workspace, task, "trees", guesses(task, 1, 0), arm=None)
    assert "rescaled" not in write_report(workspace).read_text()
    write_run(workspace, task, "llm", guesses(task, 1, 0))
    page = write_report(workspace)
    drawn = " ".join(svg_texts(next(page.parent.glob("figures/calibration-*.svg"))))
    assert "rescaled by Bayes" in page.read_text() and drawn.count("(rescaled)") == 1
