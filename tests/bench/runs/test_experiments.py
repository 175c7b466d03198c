"""One file of agents and settings: checked before any call, run under one budget, resumed and compared."""

import json
import os
import re
import signal

import pytest
import yaml
from statsmodels.stats.multitest import multipletests

import medomni as mo
from medomni.bench.experiments.design import design
from medomni.bench.experiments.grid import ExperimentFile
from medomni.bench.experiments.history import History
from medomni.bench.experiments.run import run_cells
from medomni.bench.mock_model import MockModel, Turn
from medomni.bench.run import run_all
from medomni.core.contracts.policy import Routes
from medomni.core.selection import select
from tests.bench.built import OPEN_POLICY
from tests.bench.runs.rig import PRICE, TASK, say_one, wait_until
from tests.in_process import medomni


def by_temperature(request):
    """Right at a temperature of 0, wrong at 1, and otherwise undecided."""
    truth = int(re.search(r"Risk,(\d)", request.texts[-1])[1])
    return Turn(text=f"death,{ {0: truth, 1: 1 - truth}.get(request.body.get('temperature'), 0.5) }")


def agent(rig, name="llm", **settings):
    settings = {"scaffold": "prompt", "api_base": rig.mock.url, "price": PRICE} | settings
    return {"kind": "agent", "name": name, "model": "openai/m", "route": "local", "settings": settings}


@pytest.fixture
def write(rig):
    rig.mock.script = by_temperature

    def write(**fields):
        fields = {"kind": "experiment", "name": "study", "tasks": [TASK], "agents": [agent(rig)]} | fields
        (path := rig.folder / "study" / "study.yaml").parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(json.loads(json.dumps(fields)), sort_keys=False))
        return path

    return write


def run(rig, path, **options):
    """Without the report, which takes most of the time."""
    return run_cells(design(rig.workspace, ExperimentFile.read(path), options, dry_run=False))


@pytest.mark.slow
def test_the_command_prices_a_pilot_runs_it_and_reports(rig, write):
    rig.task(20)
    path = write(grid={"parameters.temperature": [0, 0.5, 1]}, max_cost=9)
    priced = medomni("bench experiment --dry-run --json", path).json
    assert [one["left"] for one in priced["runs"]] == [20] * 3 and not rig.mock.requests
    assert all(one["to_spend"] > 0 for one in priced["runs"]) and not list(rig.workspace.runs.iterdir())
    out = medomni("bench experiment --limit 12", path).out
    assert rig.mock.requests == 36 and "partial" in out and "Spent: $3.60 of a budget of $9.00" in out
    page = (rig.workspace.home / "reports/experiment-study/report.html").read_text()
    assert "Paired comparisons" in page and "llm_temperature-0.5" in page and "partial" in page


def test_every_pair_is_compared_and_corrected_for_their_number(rig, write):
    rig.task(10)
    result = run(rig, write(grid={"parameters.temperature": [0, 0.5, 1]}))
    assert rig.mock.requests == 30 and "partial" not in result.text() and result.scans
    assert {row.intelligence: row.value for row in result.scores.rows} == {
        "llm_temperature-0": 1,
        "llm_temperature-0.5": 0.5,
        "llm_temperature-1": 0,
    }
    table = result.to_polars()
    assert table["difference"].to_list() == [0.5, 1, 0.5] and table["verdict"][1] == "better"
    assert table["p_adjusted"].to_list() == pytest.approx(
        list(multipletests(table["p_value"], method="holm")[1]), rel=1e-9, abs=0
    )


def test_a_task_that_a_comparison_leaves_out_is_named(rig, write):
    rig.task(10)
    rig.task(1, task="toy_other@n1")
    result = run(rig, write(grid={"parameters.temperature": [0, 1]}, tasks=[TASK, "toy_other@n1"]))
    assert result.text().count("Left out death of toy_other@n1") == 1


def test_one_budget_holds_over_cells_starts_and_edits(rig, write):
    rig.task(4)
    path = write(grid={"parameters.temperature": [0, 1]}, max_cost=0.6, concurrency=1)
    for _ in range(2):
        result = run(rig, path)
        assert rig.mock.requests == 6 and [one.left for one in result.runs] == [0, 2]
        assert "--max-cost is reached" in result.problems[0]
    result = run(rig, write(grid={"parameters.temperature": [0.3]}, max_cost=0.7, concurrency=1))
    assert rig.mock.requests == 7 and result.spent == pytest.approx(0.7)
    rig.task(4, task="toy_other@n4")
    path = write(grid={"parameters.temperature": [0.3]}, tasks=["toy_other@n4"], concurrency=1)
    assert run(rig, path, max_cost=0.9).spent == pytest.approx(0.9) and rig.mock.requests == 9


def test_a_file_that_grows_runs_only_what_is_new(rig, write):
    rig.task(2)
    rig.mock.script = say_one
    run(rig, write())
    grid = {"format": ["table", "latest"]}
    assert [one.name for one in run(rig, write(grid=grid)).runs] == ["llm", "llm_format-latest"]
    assert rig.mock.requests == 4
    result = run(rig, write(grid=grid | {"parameters.temperature": [None, 0]}, reps=2, against=["llm"]))
    assert rig.mock.requests == 16 and [one.b for one in result.comparisons] == ["llm:no-perception"] * 3


def test_paths_are_relative_to_the_file_that_holds_them(rig, write, monkeypatch):
    rig.task(2)
    heard = set()
    rig.mock.script = lambda request: heard.add(request.texts[0]) or Turn(text="death,1")
    path = write(agents=["agents/llm.yaml"], grid={"system_file": ["terse.txt", None]})
    (path.parent / "agents").mkdir()
    (path.parent / "agents/llm.yaml").write_text(json.dumps(agent(rig, template_file="template.txt")))
    (path.parent / "agents/template.txt").write_text("Mine. {task} {record} {answer_form}")
    (path.parent / "terse.txt").write_text("Be terse.")
    monkeypatch.chdir("/")
    assert [one.name for one in run(rig, path).runs] == ["llm_system-terse", "llm_system-default"]
    (stored,) = rig.workspace.runs.glob("agent-llm_system-terse-*/config.json")
    assert json.loads(stored.read_text())["settings"]["system"] == "Be terse."
    assert "Be terse." in heard and any(text.startswith("Mine.") for text in heard)


def test_a_failing_provider_stops_no_other_and_its_pairs_still_count(rig, write):
    rig.task(10)
    with MockModel(lambda request: Turn(status=401, text="No.")) as broken:
        path = write(
            agents=[agent(rig, "down", api_base=broken.url), agent(rig)],
            grid={"parameters.temperature": [0, 1]},
        )
        result = run(rig, path)
        assert [one.left for one in result.runs] == [10, 10, 0, 0] and len(result.problems) == 2
        (made,) = [one.difference for one in result.comparisons if one.difference]
        assert made.p_adjusted == pytest.approx(6 * made.p_value, abs=0)
        with pytest.raises(mo.MedOmniError, match=r"down_temperature-0: .*401"):
            result.require_complete()
        broken.script = by_temperature
        assert not run(rig, path).problems and rig.mock.requests == 20


def test_a_slow_server_holds_up_no_other_and_both_draw_on_one_budget(rig, write):
    rig.task(2)

    def after_the_other(request):
        wait_until(lambda: rig.mock.requests == 4)
        return say_one(request)

    with MockModel(after_the_other) as slow:
        agents = [agent(rig, "slow", api_base=slow.url), agent(rig)]
        path = write(agents=agents, grid={"parameters.temperature": [0, 1]}, concurrency=1, max_cost=0.6)
        result = run(rig, path)
    assert [one.left for one in result.runs] == [0, 2, 0, 0] and result.spent == pytest.approx(0.6)


def test_a_spent_budget_stops_no_free_cell(rig, write):
    rig.task(2)
    agents = [agent(rig), agent(rig, "free", price={"input": 0, "output": 0})]
    assert [one.left for one in run(rig, write(agents=agents, max_cost=0.1, concurrency=1)).runs] == [1, 0]


def test_a_judge_draws_on_the_same_budget_over_starts(rig, write):
    rig.task(2)

    def says_no(request):
        return Turn(text=re.search(r"BEGIN (\w+)", request.texts[-1])[1] + ' {"answer": "no"}')

    with MockModel(says_no) as mock:
        fields = {"judge": agent(rig, "j", api_base=mock.url), "scanners": ["refusal"], "concurrency": 1}
        for _ in range(2):
            result = run(rig, write(**fields, max_cost=0.3))
            assert mock.requests == 1 and "The judge: --max-cost is reached" in result.problems[0]
        result = run(rig, write(**fields))
    assert [(one.labels, one.clean) for one in result.scans] == [("rule", 2), ("model-labelled by j", 2)]
    assert not result.problems and result.spent == pytest.approx(0.4)
    result = run(rig, write(max_cost=0.5, reps=2, concurrency=1))
    assert rig.mock.requests == 3 and result.spent == pytest.approx(0.5)


def test_a_missing_sandbox_is_refused_before_another_agent_spends(rig, write, monkeypatch):
    rig.task(2)
    monkeypatch.setenv("PATH", str(rig.folder))
    agents = [agent(rig), agent(rig, "boxed", scaffold="shell", environment="apptainer")]
    with pytest.raises(mo.MedOmniError, match=r"(?is)agents\.1: boxed: .*apptainer.*Nothing was run"):
        run(rig, write(agents=agents))
    with pytest.raises(mo.MedOmniError, match=r"(?i)apptainer"):
        run_all(rig.workspace, select(rig.workspace, task=TASK), list(map(rig.write, agents)), (), (), {})
    assert not rig.mock.requests


def test_two_starts_do_not_share_the_budget(rig, write):
    rig.task(2)
    with History(rig.workspace, "study").adding([]), pytest.raises(mo.MedOmniError, match="running already"):
        run(rig, write())
    assert not rig.mock.requests


def test_sigterm_ends_the_whole_experiment(rig, write):
    rig.task(2)
    rig.mock.script = lambda request: os.kill(os.getpid(), signal.SIGTERM) or Turn(delay=60)
    with pytest.raises(mo.MedOmniError, match="Interrupted"):
        run(rig, write(grid={"parameters.temperature": [0, 1]}, concurrency=1))
    assert rig.mock.requests == 1


def test_all_that_is_wrong_is_refused_before_any_call(rig, write):
    rig.task(2, policy=OPEN_POLICY.model_copy(update={"routes": Routes(local="allow", cloud="deny")}))
    good = agent(rig)
    rig.command("true", name="mounted", mount="study")
    cases = [
        ({"grid": {"formatt": ["table"]}}, "line 17: grid.formatt: .*Did you mean 'format'"),
        ({"grid": {"format": ["table", "tabel"]}}, "cell llm_format-tabel, line 17: settings.format: "),
        ({"grid": {"format": ["table", "table"]}}, "grid.format: two values"),
        ({"grid": {"format": []}}, "grid.format"),
        ({"grid": {"system": ["Be very brief."]}}, "grid.system: .*Name each value"),
        ({"grid": {"parameters": {"top_p": [0, 1]}}}, "write `parameters.top_p"),
        ({"controls": ["../mounted.yaml"]}, "settings.mount holds this file"),
        ({"grid": {"retries": [1, 2]}}, "nothing that can change an answer"),
        ({"grid": {"model": ["openai/a", "openai/b"]}}, "grid.model: llm sets `price`"),
        ({"grid": {"format": ["table"], "settings.format": ["latest"]}}, "`format` sets this too"),
        ({"grid": {"system_file": ["gone.txt"]}}, "settings.system_file: .*gone.txt"),
        ({"agents": [good, good]}, "agents.1: llm: agents.0 has this name too"),
        ({"agents": [good, "gone.yaml"]}, "agents.1: .*study/gone.yaml"),
        ({"controls": [agent(rig, "x", env={"OPENAI_API_KEY": "${UNSET}"})]}, "controls.0: x: UNSET is not"),
        ({"controls": [agent(rig, "x", env={"OPENAI_API_KEY": "sk-1"})]}, "OPENAI_API_KEY holds a key"),
        ({"controls": [agent(rig, "x", token_command=["false"])]}, "settings.token_command"),
        ({"controls": [agent(rig, "x") | {"route": "cloud"}]}, "controls.0: x: The policy of toy denies"),
        ({"controls": [agent(rig, "x", price=None)], "max_cost": 1}, "controls.0: x: The price"),
        ({"models": ["gbn"]}, "models.0: .*gbm"),
        ({"tasks": [TASK, "toy_gone@n4"], "arms": ["none"]}, "(?s)tasks.1: Not built.*arms.0: "),
        ({"against": ["lmm"]}, "against: .*Did you mean 'llm'"),
        ({"scanners": ["gone"]}, "scanners: "),
        ({"judge": agent(rig, "j") | {"route": "cloud"}}, "judge: The policy of toy denies"),
        ({"judge": agent(rig, "j", price=None), "max_cost": 1}, "judge: The price"),
        ({"judge": agent(rig, "j", env={"OPENAI_API_KEY": "${UNSET}"})}, "judge: UNSET is not"),
        ({"judge": agent(rig, "j", scafold="prompt")}, "judge.settings.scafold"),
    ]
    for fields, message in cases:
        with pytest.raises(mo.MedOmniError, match=message):
            mo.experiment(write(**fields))
    assert not rig.mock.requests and not list(rig.workspace.runs.iterdir())
