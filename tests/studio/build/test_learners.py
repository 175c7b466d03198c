"""Training persons as examples in a prompt and in an export, against the clinic's own rows."""

import json
import re
import subprocess
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from openai.types.chat import ChatCompletionMessageParam

from medomni.bench.mock_model import MockModel, Turn
from medomni.bench.run import dry_run
from medomni.core.contracts.built_task import Target
from medomni.core.errors import MedOmniError
from medomni.core.meds.labels import read_labels
from medomni.core.selection import select
from medomni.studio.build.export import export_labels
from medomni.studio.build.fine_tuning.export import export_training
from medomni.studio.build.fine_tuning.rewards import Reward, verifier
from tests.bench.runs.rig import EXTRAS, Rig
from tests.bench.runs.sdk_types import fits
from tests.clinic import TASK

LATE = "987.5"


@pytest.fixture
def marked(clinic):
    """Each patient's first result tells who they are, and the second is stored after T."""
    for first, second in zip(clinic.labs[::2], clinic.labs[1::2], strict=True):
        first["result"], second["result"] = first["id"] - 7000000 + 5000, LATE
    clinic.save()
    return clinic


@pytest.fixture
def rig(marked, tmp_path):
    heard = []
    with MockModel(lambda request: heard.append(request.texts) or Turn(text="death,0.5")) as mock:
        rig = Rig(marked.workspace, tmp_path, mock)
        rig.heard = heard
        yield rig


def persons_in(text):
    return [7000000 + int(found) for found in re.findall(r"038\D{1,4}5(0\d\d)", text)]


def died(clinic):
    return {stay["id"]: stay["died"] for stay in clinic.stays}


def training_persons(clinic, folder):
    export_labels(clinic.workspace, TASK, folder / "labels")
    return set(read_labels(folder / "labels/death/train")["subject_id"])


def test_examples_are_training_persons_cut_at_their_own_t(marked, rig, tmp_path):
    marked.build()
    agent = rig.agent(scaffold="prompt", examples=4)
    cost = dry_run(rig.workspace, select(rig.workspace, task=TASK), agent=agent).cost
    folder = rig.run(agent, TASK).folder
    (shown,) = {tuple(persons_in(text)[:-1]) for (text,) in rig.heard}
    assert len(set(shown)) == 4 and set(shown) <= training_persons(marked, tmp_path)
    answers = [int(found) for found in re.findall(r"True answer:\ndeath,(\d)", rig.heard[0][0])]
    assert answers == [died(marked)[person] for person in shown] and sum(answers) == 2
    assert not any(re.search(f"{LATE}|DEATH|DISCHARGE", text) for (text,) in rig.heard)
    assert cost == pytest.approx(sum(len(text) // 3 + 100 for (text,) in rig.heard) / 1000)

    rig.heard.clear()
    rig.run(rig.agent(scaffold="prompt", examples=4, examples_seed=1, evidence_chars=800), TASK, limit=1)
    tables = re.findall(r"(?s)```csv\n(.*?)```", rig.heard[0][0])
    assert len(tables) == 5 and sum(map(len, tables)) <= 800 and max(map(len, tables[:4])) <= 100
    assert set(persons_in(rig.heard[0][0])[:-1]) != set(shown)

    with pytest.raises(MedOmniError, match=r"settings\.examples is 75, and .* has only"):
        rig.run(rig.agent(scaffold="prompt", examples=75), TASK)
    (kept,) = (folder / "prompts").glob("*.json")
    kept.write_text("{}")
    assert "cannot mix" in rig.run(rig.agent(scaffold="prompt", examples=4), TASK, reps=2).stopped


def test_with_folds_no_example_is_of_the_scored_fold_and_nobody_is_exported(marked, rig, tmp_path):
    marked.edit("n10.yaml", "select: {n: 10}", "select: {n: all, sample: 12}")
    anchors = marked.build().anchors
    rig.run(rig.agent(scaffold="prompt", examples=6, format="latest"), TASK)
    folds, atoms = dict(anchors.select("subject", "fold").rows()), set(anchors.drop_nulls("atom")["subject"])
    assert len(rig.heard) == 12
    for *shown, scored in (persons_in(text) for (text,) in rig.heard):
        assert len(shown) == 6 and folds[scored] not in map(folds.get, shown) and atoms.isdisjoint(shown)
    with pytest.raises(MedOmniError, match="no training persons outside its cohort"):
        export_training(marked.workspace, TASK, tmp_path / "out", form="chat", route="local")


def test_what_a_large_balanced_cohort_leaves_is_not_exported(marked, tmp_path):
    marked.edit("n10.yaml", "n: 10", "n: 40")
    marked.build()
    with pytest.raises(MedOmniError, match="would teach the wrong rate"):
        export_training(marked.workspace, TASK, tmp_path / "out", form="chat", route="local")


def test_chat_examples_are_the_training_persons_as_prompt_would_show_them(marked, rig, tmp_path):
    marked.write(
        "concepts.yaml", "concepts:\n  temperature: {codes: LAB//038, unit: degF}\n  creatinine: SURVEY//mood"
    )
    marked.build()
    agent = rig.agent(scaffold="prompt", format="summary", system="Be a doctor.")
    rig.run(agent, TASK, limit=1)
    assert "038 [normal 96.98 to 100]: 1 impossible left out" in rig.heard[0][1]
    assert re.search(r"mood \[normal 0.6 to 1.2\]: \d mg/dL", rig.heard[0][1])

    agent = rig.agent(scaffold="prompt", format="latest", system="Be a doctor.")
    rig.run(agent, TASK, limit=1)
    count = export_training(marked.workspace, TASK, tmp_path / "out", form="chat", route="local", agent=agent)
    lines = list(map(json.loads, (tmp_path / "out/train.jsonl").read_text().splitlines()))
    exported = {}
    for line in lines:
        assert list(line) == ["messages"] and fits(line["messages"], list[ChatCompletionMessageParam])
        assert [message["role"] for message in line["messages"]] == ["system", "user", "assistant"]
        *sent, answer = (message["content"] for message in line["messages"])
        # Patients differ only in their numbers and their sex.
        assert re.sub(r"\d|\b[FM]\b", "", str(sent)) == re.sub(r"\d|\b[FM]\b", "", str(rig.heard[1]))
        exported[persons_in(sent[1])[0]] = answer
    assert exported == {who: f"death,{died(marked)[who]}" for who in training_persons(marked, tmp_path)}
    assert count == len(lines) == len(exported)

    with pytest.raises(MedOmniError, match="denies the route cloud"):
        export_training(marked.workspace, TASK, tmp_path / "cloud", form="chat", route="cloud")
    assert not (tmp_path / "cloud").exists()


def reward(script, folder, submission):
    path = folder / "predictions.csv"
    path.unlink(missing_ok=True)
    if submission is not None:
        path.write_text(submission)
    subprocess.run(["sh", script, path, folder / "logs"], check=True)
    return float((folder / "logs/reward.txt").read_text())


def test_a_harbor_task_hides_its_answer_and_stands_for_those_who_were_lost(marked, tmp_path):
    """Half of those who live leave on the second day, which censors them. Some deaths come before."""
    lost = [stay for stay in marked.stays if not stay["died"]][::2]
    for stay in lost:
        stay["left"] = stay["admitted"] + timedelta(days=2)
    early = [stay for stay in marked.stays if stay["died"]][::2]
    for stay in early:
        stay["left"] = stay["admitted"] + timedelta(hours=36)
    marked.save()
    wait = "labels:\n  wait: {question: When, time_to: {event: death, censored: discharge, horizon: 72h}}\n"
    marked.edit("labels.yaml", "labels:\n", wait)
    marked.edit("template.yaml", "{name: death}", "{name: death}, {name: wait, metric: concordance}")
    marked.build()
    export_training(marked.workspace, TASK, tmp_path / "out", form="harbor", route="local")
    tasks = {
        persons_in((task / "environment/data/events.csv").read_text())[0]: task
        for task in (tmp_path / "out/tasks").iterdir()
    }
    training, early = training_persons(marked, tmp_path), {stay["id"] for stay in early}
    assert tasks.keys() == training - {stay["id"] for stay in lost}
    for person, task in tasks.items():
        shown = [path for path in task.rglob("*") if path.is_file() and path.parent.name != "tests"]
        assert not any(re.search(f"{LATE}|DEATH|expect\\(", path.read_text()) for path in shown)
        assert f'expect("wait", {died(marked)[person]}.0' in (task / "tests/test.sh").read_text()
    still_followed = len(tasks.keys() - early) / len(training - early)
    for person, weight in ((min(tasks.keys() - early), 1), (min(tasks.keys() & early), still_followed)):
        earned = reward(tasks[person] / "tests/test.sh", tmp_path, "death,0.25\nwait,0.25")
        assert earned == pytest.approx(1 - weight * (0.25 - died(marked)[person]) ** 2)


@pytest.mark.parametrize(
    ("fields", "truths", "guesses", "best"),
    [
        ({"classes": (0, 1)}, [0, 0, 0, 1], [0, 0.2, 0.25, 0.3, 1], 0.25),
        ({"classes": (1, 2, 3, 4)}, [1, 1, 4], [1, 1.9, 2, 2.1, 4], 2),
        ({}, [-1.5, 2, 4000], [-1e30, 1.9, 2, 2.1, 1333], 2),
    ],
)
def test_an_honest_answer_earns_the_most(tmp_path, fields, truths, guesses, best):
    rule = Reward.of(Target(name="a.b", metric="mae", **fields), pl.Series(truths))
    rewards = []
    for truth in truths:
        (tmp_path / "test.sh").write_bytes(verifier([rule], {"a.b": truth}, 1))
        rewards.append([reward(tmp_path / "test.sh", tmp_path, f"a.b,{guess}") for guess in guesses])
    assert guesses[np.mean(rewards, axis=0).argmax()] == best and 0 <= np.min(rewards) < np.max(rewards) <= 1


def test_a_malformed_answer_earns_nothing(tmp_path):
    rules = [Reward(Target(name=name, metric="auc", classes=(0, 1))) for name in "ab"]
    (script := tmp_path / "test.sh").write_bytes(verifier(rules, {"a": 1, "b": 0}, 0.5))
    assert reward(script, tmp_path, 'target,prediction\r\n"b", .5\r\n\r\na,1e0\r\n') == 1 - 0.5 * 0.25 / 2
    for text in (
        None,
        "",
        "a,1",
        "a,1\na,1",
        "a,1\nb,0\nb,1",
        "a,1\nb,nan",
        "a,1\nb,",
        "a,2\nb,0",
        "a,1\nb,0,1",
    ):
        assert reward(script, tmp_path, text) == 0


LOAD = """
import sys
from medomni.bench.sandbox.harbor_setup import bare_environment
with bare_environment():
    from harbor.models.task.task import Task
config = Task(sys.argv[1]).config
print(config.environment.network_mode.value, config.verifier.environment_mode.value, *config.artifacts)
"""


@pytest.mark.slow
@pytest.mark.skipif(not (EXTRAS / "env/stamp").exists(), reason="needs Harbor: run scripts/setup_harbor.py")
def test_harbor_loads_an_exported_task(clinic, tmp_path):
    clinic.build()
    export_training(clinic.workspace, TASK, tmp_path / "out", form="harbor", route="local", limit=1)
    (task,) = (tmp_path / "out/tasks").iterdir()
    said = subprocess.check_output([EXTRAS / "env/bin/python", "-c", LOAD, task], text=True)
    assert said.split() == ["no-network", "separate", "/workspace/submission/predictions.csv"]


def test_agents_are_spared_filler_and_models_get_what_they_did(clinic):
    for lab in clinic.labs[:160:2]:
        for hours, result in ((3, lab["result"]), (4, 77), (5, lab["result"])):
            later = lab["drawn"] + timedelta(hours=hours)
            clinic.labs.append(lab | {"drawn": later, "storetime": later, "result": result})
    clinic.save()
    before = clinic.build(training=True).manifest.training_hash
    filler = "filler: {items: {codes: SURVEY//item*}, again: {codes: LAB//*, keep: changes}}\n"
    clinic.edit("labels.yaml", "labels:\n", f"{filler}labels:\n")
    task = clinic.build(training=True)
    assert task.manifest.training_hash == before

    def shown(task):
        folder = task.atom_folder(task.manifest.arms[0], task.content.atoms[0].atom)
        return pl.read_csv(folder / "environment/data/events.csv")

    assert shown(task).filter(code="LAB//038")["hours"].to_list() == [-20, -18, -17]
    assert not shown(task)["code"].str.contains("item").any()
    clinic.edit("template.yaml", '{codes: "*"}', '{codes: ["*", SURVEY//item1]}')
    assert [code for code in shown(clinic.build())["code"] if "item" in code] == ["SURVEY//item1"]
