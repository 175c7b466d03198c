import gzip
import itertools
import json
import os
import re
import shutil
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

import medomni as mo
from medomni.bench.agents import verdict
from medomni.bench.agents.doors.model import CUT_BY_SERVER
from medomni.bench.agents.replay import DIVERGED
from medomni.bench.agents.scaffolds import prompt, shell
from medomni.bench.mock_model import MockModel, Turn
from medomni.bench.models import built_in, runner
from medomni.bench.run import run
from medomni.bench.scoring.frames import runs_frame
from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.score import score
from medomni.bench.scoring.sides import OLDER_VERSION
from medomni.bench.scoring.targets import questions_of
from medomni.bench.stats.intervals import newcombe
from medomni.core.built import open_built
from medomni.core.contracts.leak_checks import Departure, LeakStanding
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.selection import select
from medomni.core.splits import Split
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts import doubts
from medomni.studio.build.sets import build
from medomni.studio.data import connect
from medomni.studio.report.disclosure import band, failed_band, safe_flags, safe_questions, safe_split
from medomni.studio.report.publish import publish
from medomni.studio.report.score_table import doubts_of
from medomni.studio.report.write import write_report
from tests.bench.built import write_set, write_task
from tests.bench.scoring.recorded import FAILED, write_run
from tests.studio.report.reading import everything_in, score_lines, tables
from tests.studio.report.study import ARMS, as_real, guesses, write_study

ANSWERS = {"death": [0, 1] * 20}


def bundle(page):
    return json.loads((page.parent / "published.json").read_text())


def failed(counts, whole, **more):
    said = [np.where(np.arange(whole) < count, np.nan, 0.5) for count in counts]
    return failed_band([Sample.of(np.zeros(whole), one, **more) for one in said], 10)


def test_a_bundle_has_the_scores_and_no_curve_or_exact_count(workspace):
    selection = write_study(workspace)
    page = publish(workspace, selection)
    lines = score_lines(tables(page.read_text(), "scores")[0])
    rows = [row for row in score(workspace, selection).rows if row.value is not None]
    assert sorted((line["Score"], line["95% interval"]) for line in lines.values()) == sorted(
        (f"{row.value:.3f}", f"{row.ci_low:.3f} to {row.ci_high:.3f}") for row in rows
    )
    assert {(side.partition(":")[0], line["Failed"]) for (*_, side), line in lines.items()} == {
        ("large", "0"),
        ("trees", "0"),
        ("small", "withheld"),
    }
    withheld = [one["what"] for one in bundle(page)["withheld"]]
    assert "The failures of small:encoders, small:no-perception on death of city_ward@all" in withheld
    assert bundle(page)["findings"][0] in unescape(page.read_text())
    kinds = {path.stem.partition("-")[0] for path in page.parent.glob("figures/*")}
    assert kinds == {"leaderboard", "effect", "ladder", "cost", "scores", "cohort"}
    assert [step["subjects"] for step in bundle(page)["tasks"][1]["steps"]] == [
        [1230, 1239],
        [1230, 1239],
        [980, 989],
        [30, 39],
    ]
    assert not re.search(
        r"1,234|1,231|987 subjects|left out<|worst|run-\d|-000\d\d", everything_in(page.parent)
    )


def test_no_subtraction_gives_a_small_count():
    """Whatever is shown, and even if the larger count is known exactly, several small differences fit it."""
    for before, lost in itertools.product(range(1, 80), range(1, 10)):
        if lost < before:
            low, high = band(before - lost, 10)
            assert len([after for after in range(low, high + 1) if after <= before]) > 1
            assert failed([lost], before) is None and failed([before - lost], before) is None
    assert failed([0, 0], 40) == (0, 0)
    assert failed([12, 3], 40) is None
    assert failed([12], 40) == (10, 19)
    assert failed([12], 40, person=np.arange(40) // 2) is None


def test_bundles_with_other_thresholds_narrow_no_band():
    for count, (one, other) in itertools.product(range(200), itertools.combinations(range(5, 25), 2)):
        narrow, wide = band(count, one), band(count, other)
        assert wide[0] <= narrow[0] <= count <= narrow[1] <= wide[1] and narrow[1] - narrow[0] >= one - 1


def test_an_interval_tells_the_classes_so_targets_that_differ_by_a_few_are_not_both_shown(workspace):
    def first(count):
        return [1] * count + [0] * (60 - count)

    answers = {"day30": first(14), "day31": first(16), "year": first(30), "unrelated": first(15)[::-1]}
    task = write_task(workspace, answers)
    write_run(workspace, task, "a", [0.5] * 60)
    scores = {one["target"]: one for one in bundle(publish(workspace))["scores"]}
    assert [name for name, one in scores.items() if one["reason"] == "withheld"] == ["day31"]
    shown = scores["day30"]
    ends = pytest.approx((shown["ci_low"], shown["ci_high"]), abs=0.001)
    assert [count for count in range(1, 31) if newcombe(shown["value"], count, 60 - count) == ends] == [14]


def test_cohorts_of_one_dataset_that_differ_by_a_few_are_not_both_shown(workspace):
    sizes = {"toy_a@all": 43, "toy_a@adults": 40, "other_a@adults": 40}
    for name, size in sizes.items():
        task = write_task(workspace, {"days": list(range(size))}, name, metrics={"days": "mae"})
        write_run(workspace, task, "a", guesses(task, 1, 0))
    results = bundle(publish(workspace, select(workspace, write_set(workspace, sizes))))
    assert [one["task"] for one in results["scores"] if one["reason"]] == ["toy_a@adults"]


@pytest.mark.parametrize("metric", ["mae", "qwk"])
@pytest.mark.parametrize(("unusual", "reason"), [(9, "withheld"), (10, None)])
def test_a_score_that_rests_on_a_few_unusual_answers_is_withheld(workspace, metric, unusual, reason):
    """Answering 0 to all, the MAE times the cohort's size is the sum of those few patients' values."""
    task = write_task(workspace, {"days": [3, *[1] * (unusual - 1), *[0] * 30]}, metrics={"days": metric})
    write_run(workspace, task, "a", [0] * len(task.content.atoms))
    assert bundle(publish(workspace))["scores"][0]["reason"] == reason


def test_bundles_do_not_differ_by_a_small_count(workspace):
    def published(left_out):
        task = as_real(workspace, write_task(workspace, ANSWERS), steps={"all": 109, "adult": 109 - left_out})
        write_run(workspace, task, "a", guesses(task, 1, 0))
        return bundle(publish(workspace)) | {"published_at": None}

    assert published(1) == published(9) != published(10)


@pytest.mark.parametrize("rare", [[1] * 9 + [0] * 31, [0] * 9 + [1] * 31, [0] * 40])
def test_a_small_class_withholds_its_target_and_the_means_over_it(workspace, rare):
    task = write_task(workspace, ANSWERS | {"rare": rare, "other": [1, 0] * 20}, arms=ARMS)
    for seed, arm in enumerate(ARMS):
        write_run(workspace, task, "a", guesses(task, 1, seed), arm=arm)
    results = bundle(publish(workspace))
    for one in results["scores"]:
        numbers = [one[name] for name in ("value", "ci_low", "ci_high", "skill", "failed")]
        assert (one["reason"], numbers.count(None)) == (
            ("withheld", 5) if one["target"] == "rare" else (None, 0)
        )
    is_in_the_means = any(rare)
    assert bool(results["summaries"]) != is_in_the_means
    assert {one["target"] for one in results["effects"]} == {"death", "other"} | (
        set() if is_in_the_means else {None}
    )


def test_the_runners_own_flags_are_published_as_they_are_worded():
    of_agents = prompt.EVIDENCE_CUT, prompt.TABLES_ONLY, shell.CONTEXT_CUT, verdict.ENCODER_CRASHED
    flags = (*of_agents, CUT_BY_SERVER, DIVERGED, "tables only", runner.NO_SANDBOX)
    departure = Departure(check="eligible at T", protocol="A paper, 2019", reason="It keeps the dead.")
    standing = LeakStanding(state="failed", failed=("whole", "no formula"), departures=(departure,))
    flags += (built_in.UNTUNED, built_in.CROSS_FITTED, OLDER_VERSION, *standing.flags, *LeakStanding().flags)
    assert safe_flags(flags) == flags
    assert safe_flags(["failed leak checks: 3 patients", "token cap: 3"]) == ("has other flags",)


def test_a_failed_check_of_the_training_task_is_published_and_bars_a_rank():
    flags = tuple(
        f"north_death@all: {flag}" for flag in LeakStanding(state="failed", failed=("whole",)).flags
    )
    assert safe_flags(flags) == flags
    assert doubts_of(flags) == ["failed leak checks"]
    assert safe_flags(["north_death@all: token cap: 3"]) == ("has other flags",)


@pytest.mark.parametrize("step", [doubts.STEP, "on one side of the split"])
def test_a_step_that_is_there_only_for_a_few_patients_is_not_published(workspace, step):
    """After a band that ends at 49, and before a cohort known to be 48, it left out exactly one."""

    def published(left_out):
        task = as_real(workspace, write_task(workspace, ANSWERS), steps={"all": 40 + left_out, step: 40})
        write_run(workspace, task, "a", guesses(task, 1, 0))
        return [one["step"] for one in bundle(publish(workspace))["tasks"][0]["steps"]]

    assert published(9) == ["all", "selected"] and step in published(10)


def test_each_set_gets_a_bundle_and_they_are_judged_together(workspace, tmp_path, cli):
    for name, size in {"one": 43, "two": 40}.items():
        task = write_task(workspace, {"days": list(range(size))}, f"toy_a@{name}", metrics={"days": "mae"})
        write_run(workspace, task, "a", guesses(task, 1, 0))
        write_set(workspace, [task.name], f"toy/{name}")
    cli("studio", "report", "--publish", "--set", "toy/one", "--set", "toy/two", "--out", tmp_path / "out")
    found = [bundle(tmp_path / "out" / name / "report.html") for name in ("toy-one", "toy-two")]
    assert [one["scores"][0]["reason"] for one in found] == [None, "withheld"]


def test_one_persons_rows_count_once_and_the_threshold_can_be_raised(workspace):
    task = write_task(workspace, ANSWERS, atom_fields=[{"person": row % 16} for row in range(40)])
    flags = ("three had leprosy", "context cut")
    write_run(workspace, task, "a", [FAILED, *guesses(task, 1, 0)[1:]], flags=flags)
    assert bundle(publish(workspace))["scores"][0]["reason"] == "withheld"
    assert bundle(publish(workspace, min_count=8))["scores"][0]["flags"] == ["context cut", "has other flags"]
    with pytest.raises(UsageError, match="5 or more"):
        publish(workspace, min_count=1)


def test_several_sets_get_a_bundle_each_in_one_folder(workspace, tmp_path):
    names = []
    for name, times in (("first", 1), ("second", 3)):
        task = write_task(workspace, {"death": [0, 1] * 20 * times}, f"{name}_death@n40")
        write_run(workspace, task, "a", guesses(task, 1, 0))
        names.append(write_set(workspace, [task.name], f"toy/{name}"))
    folder = mo.report(names, out=tmp_path / "site", publish=True, workspace=workspace)
    assert folder == tmp_path / "site"
    assert sorted(bundle(page)["task_set"] for page in folder.glob("*/report.html")) == names


def test_the_policy_decides(workspace):
    def task_under(verdict):
        policy = DatasetPolicy(
            access="credentialed", publish={"aggregate_scores": verdict}, attribution=f"Credit {verdict}"
        )
        task = write_task(workspace, ANSWERS, f"{verdict}_death@n40", policy=policy)
        write_run(workspace, task, "a", guesses(task, 1, 0))
        return task.name

    allowed, denied, conditional = map(task_under, ("allow", "deny", "conditional"))
    page = publish(workspace, select(workspace, write_set(workspace, [allowed, denied])))
    assert "Credit deny" not in everything_in(page.parent) and "Credit allow" in page.read_text()
    results = bundle(page)
    said = {"what": f"Everything of {denied}", "why": "The policy of deny lets no score leave."}
    assert results.pop("withheld")[0] == said and list(said.values()) in tables(page.read_text(), "facts")[0]
    assert "deny" not in json.dumps(results) and not results["summaries"] and not results["findings"]
    with pytest.raises(MedOmniError, match="lets no score leave"):
        publish(workspace, select(workspace, task=denied), accept_conditions=True)
    with pytest.raises(MedOmniError, match="--accept-conditions"):
        publish(workspace, select(workspace, task=conditional))
    assert publish(workspace, select(workspace, task=conditional), accept_conditions=True).exists()
    with pytest.raises(UsageError, match=f"--task {allowed} or"):
        publish(workspace)


@pytest.mark.parametrize(
    ("access", "why"), [("unknown", "No licence is known"), ("credentialed", "conditions")]
)
def test_no_score_leaves_unless_a_policy_says_so(workspace, access, why):
    task = write_task(workspace, ANSWERS, policy=DatasetPolicy(access=access))
    write_run(workspace, task, "a", guesses(task, 1, 0))
    with pytest.raises(MedOmniError, match=why):
        publish(workspace)
    assert bundle(publish(workspace, accept_conditions=True))["scores"][0]["value"]


def test_a_bundle_never_lands_among_private_files(workspace, tmp_path):
    task = write_task(workspace, ANSWERS)
    write_run(workspace, task, "a", guesses(task, 1, 0))
    write_report(workspace, out=tmp_path / "private")
    with pytest.raises(MedOmniError, match="Name another output folder"):
        publish(workspace, out=tmp_path / "private")
    publish(workspace, out=tmp_path / "public")
    with pytest.raises(MedOmniError, match="Name another output folder"):
        write_report(workspace, out=tmp_path / "public")


def test_a_bundle_of_the_mimic_demo_holds_no_id_or_canary(real_data, workspace, tmp_path, cli):
    canary, copy = "CANARY7Q4Z", tmp_path / "copy"
    shutil.copytree(real_data / "mimic-iv-demo", copy, copy_function=os.symlink)
    admissions = copy / "hosp/admissions.csv.gz"
    text = gzip.decompress(admissions.read_bytes()).decode()
    admissions.unlink()
    admissions.write_bytes(gzip.compress(re.sub("EMER|URGENT|OBSERVATION", canary, text).encode()))
    connect(workspace, "mimic-iv", copy)
    workspace = Workspace.open(workspace.home)
    selection = select(workspace, task="mimic-iv_hf@n20")
    assert not build(workspace, selection, training=False).refused
    turns = itertools.count()

    def repeat_the_record(request):
        record, turn = "\n".join(request.texts), next(turns)
        if turn == 3:
            return Turn(status=400, text=f"The context length is too short for {canary}")
        return Turn(text=f"{record}\nheart_failure,0.{turn % 10}", model=canary)

    with MockModel(repeat_the_record) as mock:
        settings = {"scaffold": "prompt", "api_base": mock.url}
        config = {
            "kind": "agent",
            "name": "parrot",
            "model": f"openai/{canary}",
            "route": "local",
            "settings": settings,
        }
        (tmp_path / "parrot.yaml").write_text(json.dumps(config))
        run(workspace, selection, agent=tmp_path / "parrot.yaml", arms=("no-perception",))
    cli("studio", "report", "--publish", "--out", tmp_path / "bundle")

    (task,) = open_built(workspace, selection)
    assert canary in everything_in(workspace.runs) and canary in "".join(
        path.read_text() for path in workspace.tasks.rglob("events.csv")
    )
    assert bundle(tmp_path / "bundle/report.html")["scores"][0]["value"] is not None
    ids = {field for line in text.splitlines()[1:] for field in line.split(",")[:2]}
    assert {str(atom.subject) for atom in task.content.atoms} < ids
    secrets = {
        canary,
        str(tmp_path),
        *ids,
        *runs_frame(workspace)["run_id"],
        *(atom.atom for atom in task.content.atoms),
    }
    published = everything_in(tmp_path / "bundle")
    assert not [secret for secret in secrets if secret in published]


def test_a_sample_that_shrank_to_a_small_class_is_withheld(workspace):
    """Three classes of six would tell that the cohort has just six in its smallest."""
    task = write_task(workspace, {"stage": [0, 1, 2] * 6 + [0, 1] * 20}, metrics={"stage": "qwk"})
    (whole,) = questions_of([task])
    rows = np.arange(len(whole.answers)) < 18
    sample = replace(whole, answers=whole.answers.rows(rows), included=rows)
    assert safe_questions([whole, sample], 10) == [whole]
    assert safe_questions([whole, sample], 6) == [whole, sample]


def test_the_step_of_a_split_does_not_give_its_date(clinic):
    clinic.edit("n10.yaml", "select: {n: 10}", "select: {n: all}\nsplit: {from: 2020-01-29}")
    task = clinic.build()
    write_run(clinic.workspace, task, "a", guesses(task, 1, 0))
    page = publish(clinic.workspace, accept_conditions=True)
    assert "held out by date" in [one["step"] for one in bundle(page)["tasks"][0]["steps"]]
    assert "2020-01" not in everything_in(page.parent)


def test_a_split_is_published_without_its_date_or_its_sites():
    splits = Split(folds=5), Split(by="site", test=("St Mary's",)), Split(since="2019-03-01")
    assert [safe_split(str(one)) for one in splits] == [
        "5 folds",
        "held out by an attribute",
        "held out by date",
    ]
