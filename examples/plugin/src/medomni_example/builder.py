"""A builder that needs no dataset: it invents temperature charts, and asks for the next reading."""

import random
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from medomni.bench.arms import Arm, find_arm
from medomni.core.built import BuiltTask, atom_folder, content_folder
from medomni.core.contracts.built_task import Atom, BuiltArm, Manifest, Target, TaskContent
from medomni.core.contracts.policy import DatasetPolicy, Routes
from medomni.core.errors import unknown
from medomni.core.files import atomic_folder, file_sha256, folder_sha256, json_sha256, write_atomically
from medomni.core.workspace import Workspace

TASK, VERSION, PATIENTS = "fever_next-reading@n12", "1.0", 12
TARGET = Target(name="temperature", metric="rmse", question="What will the temperature be in 4 hours?")
TASK_TOML = 'schema_version = "1.4"\n\n[environment]\nnetwork_mode = "no-network"\n'
INSTRUCTION = f"""\
`/workspace/data/events.csv` holds a patient's temperatures, with hours counted from now.

- `{TARGET.name}`: {TARGET.question} Give a number, in degrees Celsius.

Write it to `/workspace/submission/predictions.csv`, under the header `target,prediction`.
"""


def _patient(number: int) -> tuple[str, float]:
    """The chart so far, and the next reading."""
    rng = random.Random(number)
    level = rng.uniform(36.2, 40)
    *chart, answer = (round(rng.gauss(level, 0.2), 1) for _ in range(7))
    rows = [f"{4 * i - 20},TEMPERATURE,Temperature,{value},Cel,\n" for i, value in enumerate(chart)]
    return "hours,code,description,value,unit,text\n" + "".join(rows), answer


class FeverCharts:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.patients = {f"fever-{number:02}": _patient(number) for number in range(PATIENTS)}

    def version_of(self, task: str) -> str:
        if task != TASK:
            raise unknown("task of fever-charts", task, [TASK])
        return VERSION

    def _write_arm(self, arm: Arm) -> BuiltArm:
        hashes = {}
        for atom, (chart, _) in self.patients.items():
            place = atom_folder(self.workspace.tasks, arm.name, None, atom)
            with atomic_folder(place) as folder:
                write_atomically(folder / "task.toml", TASK_TOML)
                write_atomically(folder / "instruction.md", f"{INSTRUCTION}\n{arm.instruction}")
                write_atomically(folder / "environment/data/events.csv", chart)
                write_atomically(folder / "environment/data/references.jsonl", "")
            hashes[atom] = folder_sha256(place)
        config_hash = "cfg1:" + json_sha256([TASK, VERSION, INSTRUCTION, asdict(arm)])
        return BuiltArm(arm=arm.name, config_hash=config_hash, atom_hashes=hashes)

    def build(self, task: str, arms: Sequence[Arm], *, training: bool) -> BuiltTask:
        """It writes no training set, so its benchmark accepts only agents."""
        place = content_folder(self.workspace.tasks, task)
        before = BuiltTask.open(self.workspace, task).manifest.arms if place.exists() else ()
        arms = sorted({*arms, *(find_arm(built.arm) for built in before)}, key=lambda arm: arm.name)
        content = TaskContent(
            task=task,
            version=self.version_of(task),
            dataset="fever",
            targets=[TARGET],
            policy=DatasetPolicy(access="open", routes=Routes(cloud="allow")),
            atoms=[
                Atom(atom=atom, subject=subject, prediction_time=datetime(2100, 1, 1))
                for subject, atom in enumerate(self.patients)
            ],
        )
        answers = "subject_id,target,value,metric\n" + "".join(
            f"{subject},{TARGET.name},{answer},{TARGET.metric}\n"
            for subject, (_, answer) in enumerate(self.patients.values())
        )
        with atomic_folder(place) as folder:
            write_atomically(folder / "content.json", content.model_dump_json())
            write_atomically(folder / "answers.csv", answers)
            manifest = Manifest(
                builder="fever-charts",
                builder_version="1",
                edition="dummy",
                etl="medomni-example",
                steps=(),
                arms=[self._write_arm(arm) for arm in arms],
                content_hash=json_sha256(self.patients),
                files={name: file_sha256(folder / name) for name in ("content.json", "answers.csv")},
            )
            write_atomically(folder / "manifest.json", manifest.model_dump_json())
        return BuiltTask.open(self.workspace, task)
