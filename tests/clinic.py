"""A small invented dataset, with a package and a task that tests can bend."""

import csv
import random
from datetime import datetime, timedelta

from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build
from medomni.studio.data import connect

TASK = "clinic_death@n10"

FILES = {
    "package.yaml": """
description: A clinic.
subjects: stays
subject: id
tables:
  stays:
    file: stays
    times: [admitted, left]
    numbers: [died, mood, item1, item2, item3]
    events:
      - {code: "GENDER//{sex}", known: static}
      - {code: ADMISSION, known: admitted}
      - {code: DISCHARGE, known: left}
      - {code: MEDS_DEATH, known: left, where: died = 1}
      - code: SURVEY//$column
        known: admitted
        value: $column
        for_each: {mood: {description: Total}, item1: &item {description: Item}, item2: *item, item3: *item}
  labs:
    file: labs
    times: [drawn, storetime]
    events:
      - {code: "LAB//{name}", known: storetime, occurred: drawn, value: result}
""",
    "labels.yaml": """
moments:
  discharge: {codes: DISCHARGE}
labels:
  death:
    question: Will the patient die in this stay?
    exists: {codes: MEDS_DEATH, from: T}
    follow_up: {until: discharge, death: positive}
  low_mood:
    question: Is the mood score 5 or more?
    value: {codes: SURVEY//mood, to: T, op: ">=", x: 5}
    guard: {codes: SURVEY//item*}
""",
    "tasks/clinic_death/template.yaml": """
template_id: clinic_death
dataset: clinic
targets: [{name: death}]
input: {codes: "*"}
agent: {statement: Judge the risk.}
""",
    "tasks/clinic_death/cohorts/n10.yaml": """
version: "1.0"
anchor: {event: ADMISSION, plus: 24h}
select: {n: 10}
""",
}


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


class Clinic:
    def __init__(self, workspace, path, patients=80):
        self.home, self.path, self.folder = workspace.home, path, workspace.content / "datasets/clinic"
        for name, text in FILES.items():
            self.write(name, text)
        rng, self.stays, self.labs = random.Random(0), [], []
        for number in range(patients):
            admitted, items = (
                datetime(2020, 1, 13, 8) + timedelta(days=number % 3650),
                [rng.randint(0, 3) for _ in range(3)],
            )
            self.stays.append(
                {
                    "id": 7000000 + number,
                    "sex": rng.choice("FM"),
                    "admitted": admitted,
                    "left": admitted + timedelta(days=4),
                }
                | {"died": int(rng.random() < 0.4), "mood": sum(items)}
                | {f"item{i}": item for i, item in enumerate(items, 1)}
            )
            for hours in (2, 23):
                drawn = admitted + timedelta(hours=hours)
                row = {"name": "038", "drawn": drawn, "storetime": drawn + timedelta(hours=2)}
                self.labs.append({"id": 7000000 + number, **row, "result": round(rng.uniform(1, 9), 1)})
        self.save()
        connect(workspace, "clinic", path)

    @property
    def workspace(self):
        return Workspace.open(self.home)

    def save(self):
        write_csv(self.path / "stays.csv", self.stays)
        write_csv(self.path / "labs.csv", self.labs)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        path = next(self.folder.rglob(name))
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def try_build(self, task=TASK, arms=("no-perception",), training=False):
        return build(self.workspace, select(self.workspace, task=task), arms, training=training)

    def build(self, *arguments, **options):
        result = self.try_build(*arguments, **options)
        assert not result.refused, result.refused
        return result.built[0]

    def refusal(self):
        return self.try_build().refused[TASK]
