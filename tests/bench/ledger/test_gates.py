"""What a new run requires of a task, and that a stored run requires none of it."""

import shutil

import pytest
from sklearn.metrics import roc_auc_score

from medomni.bench.scoring.compare import compare
from medomni.bench.scoring.frames import runs_frame
from medomni.bench.scoring.score import score
from medomni.core.built import BuiltTask, keeping_for_scoring
from medomni.core.contracts.leak_checks import CheckOutcome, Departure, LeakChecks
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.errors import MedOmniError
from medomni.core.leak_checks import build_digest, checks_path
from medomni.core.selection import select
from tests.bench.built import write_set, write_task
from tests.bench.ledger.conftest import SAID, TASK, TRUTH
from tests.bench.scoring.recorded import write_run
from tests.clinic import TASK as CLINIC_TASK
from tests.in_process import medomni

OTHER = "toy_other@n10"
AUC = roc_auc_score(TRUTH, SAID)


def check(workspace, result, departures=()):
    task = BuiltTask.open(workspace, TASK)
    outcome = CheckOutcome(check="asserted times", result=result)
    checks = LeakChecks(build=build_digest(task), checks=[outcome], departures=departures)
    checks_path(task).write_text(checks.model_dump_json())


def rows(workspace, set_name=None, task=TASK):
    report = score(workspace, select(workspace, set_name, None if set_name else task))
    assert not report.refusals
    return {row.intelligence: row for row in report.rows}


@pytest.mark.parametrize("kind", ["agent", "model"])
def test_a_failed_check_refuses_a_run_unless_overridden_and_then_flags_it(workspace, kind, request):
    runner = request.getfixturevalue(kind)
    check(workspace, "failed")
    with pytest.raises(MedOmniError, match=r"(?s)asserted times.*--allow-failed-checks"):
        runner.run()
    assert not runner.calls
    runner.run(allow_failed_checks=True)
    check(workspace, "proved")
    assert "failed leak checks: asserted times" in rows(workspace)[f"toy-{kind}"].flags


def test_a_check_that_fails_later_flags_the_stored_run(workspace, agent):
    check(workspace, "proved")
    agent.run()
    assert rows(workspace)["toy-agent"].flags == ()
    check(workspace, "failed")
    assert rows(workspace)["toy-agent"].flags == ("failed leak checks: asserted times",)


def test_a_declared_departure_runs_and_is_stated(workspace, agent):
    check(
        workspace, "failed", [Departure(check="asserted times", protocol="A protocol", reason="It says so.")]
    )
    agent.run()
    assert "following A protocol" in rows(workspace)["toy-agent"].flags[0]


def test_an_unchecked_build_runs_only_where_it_cannot_be_checked(workspace, clinic, agent):
    checks_path(clinic.build()).unlink()
    agent.workspace = clinic.workspace
    with pytest.raises(MedOmniError, match=f"medomni studio task build {CLINIC_TASK}"):
        agent.run(CLINIC_TASK, allow_failed_checks=True)
    shutil.rmtree(clinic.path)
    assert agent.run(CLINIC_TASK).complete
    assert "unchecked for leaks" in rows(clinic.workspace, task=CLINIC_TASK)["toy-agent"].flags


def test_a_changed_template_refuses_a_new_run_and_marks_the_stored_one(workspace, clinic, agent):
    clinic.build()
    agent.workspace = clinic.workspace
    agent.run(CLINIC_TASK)
    before = rows(clinic.workspace, task=CLINIC_TASK)["toy-agent"]
    clinic.edit("template.yaml", "input:", "exclude: {codes: LAB//*}\ninput:")
    with pytest.raises(MedOmniError, match="out of date"):
        agent.run(CLINIC_TASK, reps=2)
    after = rows(clinic.workspace, task=CLINIC_TASK)["toy-agent"]
    assert after.value == before.value and set(after.flags) - set(before.flags) == {"older version"}


def rebuild(workspace, truth, **options):
    with keeping_for_scoring(workspace, TASK):
        return write_task(workspace, {"death": truth}, **options)


def test_each_side_is_scored_on_the_build_that_it_saw(workspace, tmp_path):
    old = write_task(workspace, {"death": TRUTH})
    for name in ("stays", "moves on"):
        write_run(workspace, old, name, SAID)
    new = rebuild(workspace, [1, 1, 0, 0] * 3)
    for name in ("moves on", "joins"):
        write_run(workspace, new, name, [0.2, 0.2, 0.7, 0.7] * 3)
    found = {name: (row.value, row.n_atoms, row.flags) for name, row in rows(workspace).items()}
    assert found == {
        "stays": (pytest.approx(AUC), 10, ("older version",)),
        "moves on": (0, 12, ()),
        "joins": (0, 12, ()),
    }
    selection = select(workspace, task=TASK)
    assert compare(workspace, selection, "stays", "moves on").overall.value_b == pytest.approx(AUC)
    with pytest.raises(MedOmniError, match="different builds"):
        compare(workspace, selection, "stays", "joins")
    medomni(f"studio report --task {TASK} --out", tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text()
    assert all(text in page for text in (f"{AUC:.3f}", "older version", "joins"))


def test_a_run_under_an_earlier_instruction_keeps_its_own_version(workspace):
    old = write_task(workspace, {"death": TRUTH})
    write_run(workspace, old, "a", SAID)
    rebuild(workspace, TRUTH, version="1.1")
    (record,) = score(workspace, select(workspace, task=TASK)).records
    assert (record.task_version, record.config_hash) == ("1.0", old.manifest.arms[0].config_hash)
    assert (record.value, record.flags) == (pytest.approx(AUC), ("older version",))


def test_a_set_that_has_moved_on_still_scores_its_stored_runs(workspace, agent):
    name = write_set(workspace, [TASK])
    medomni("bench run --set", name, "--agent", agent.named("a"))
    write_set(workspace, [TASK, OTHER])
    path = workspace.content / "benchmarks/toy/sets/all.yaml"
    path.write_text(path.read_text().replace("version: 1", "version: 2"))
    row = rows(workspace, name)["a"]
    assert row.value == pytest.approx(AUC) and "older version" in row.flags
    write_task(workspace, {"death": TRUTH}, OTHER, version="2.0")
    assert "pins" in medomni("bench run --set", name, "--agent", agent.named("a"), code=1).err


def test_every_agent_model_task_and_set_that_is_named_is_run(workspace, agent, model):
    third = "toy_third@n10"
    for task in (OTHER, third):
        write_task(workspace, {"death": TRUTH}, task)
    write_set(workspace, [TASK], "toy/one")
    write_set(workspace, [TASK, OTHER], "toy/two")
    line = f"bench run --set toy/one --set toy/two --task {third} --task {TASK} --model m --model n --json"
    agents = ("--agent", agent.named("a"), "--agent", agent.named("b"))
    assert [one["atoms_left"] for one in medomni(line, *agents, "--dry-run").json] == [30] * 4
    assert [one["finished"] for one in medomni(line, *agents).json] == [30] * 4
    assert (agent.calls, model.calls) == (60, 6)
    sets = set(runs_frame().select("task", "task_set").iter_rows())
    assert sets == {(TASK, "toy/one"), (OTHER, "toy/two"), (third, None)}


def test_nothing_starts_if_any_task_is_refused(workspace, agent):
    write_task(workspace, {"death": TRUTH}, OTHER, policy=DatasetPolicy())
    agent.route = "cloud"
    with pytest.raises(MedOmniError, match="denies the route cloud"):
        agent.run([TASK, OTHER])
    assert not agent.calls
