"""Listing and checking a content folder, by the number of things in it."""

import json
import random
from pathlib import Path

from benchmarks.commands.floors import parse_yaml
from benchmarks.commands.steps import Group, Step
from medomni.core.contracts.reading import read_yaml
from medomni.core.files import write_atomically
from medomni.perception.scaffold import new_encoder
from medomni.studio.build.contracts.diagrams import Diagrams
from medomni.studio.meds_dev.new import write_starter
from medomni.studio.propose.task import new_task
from tests.bench.built import write_set
from tests.studio.propose.forms import HEADER, ROWS, csv_text

SET, YAML = "toy/all", parse_yaml("the workspace's YAML", "home/content/**/*.yaml")


def prepare(folder, workspace, count, seed):
    names = [f"own{number}" for number in random.Random(seed).sample(range(10**6), count)]
    for name in names:
        new_task(workspace, f"mimic-iv_{name}", "mimic-iv")
        new_encoder(workspace, name, "abp-waveform-125hz-mmhg")
        write_starter(workspace, "task", name, datasets=["MIMIC-IV"])
        write_starter(workspace, "model", name)
    write_set(workspace, [f"mimic-iv_{name}@n20" for name in names], SET)
    rows = [(dict(zip(HEADER, ROWS[1], strict=True)) | {"title": name}).values() for name in names]
    write_atomically(folder / "form.csv", csv_text([HEADER, *rows]))
    drawn = read_yaml(Path(__file__).parents[3] / "docs/assets/diagrams.yaml", Diagrams).diagrams["pipeline"]
    diagrams = dict.fromkeys(names, drawn.model_dump(by_alias=True))
    write_atomically(folder / "diagrams.yaml", json.dumps({"diagrams": diagrams}))


GROUP = Group(
    "a workspace that adds this many each of tasks, proposals, ACES tasks, models, encoders and "
    "diagrams to those that ship.",
    "{:,} of each",
    (2, 10, 100),
    prepare,
    (
        Step(
            "medomni studio intake",
            "../form.csv",
            "studio.propose.intake:Intake().run(workspace, '../form.csv')",
            YAML,
        ),
        Step(
            "medomni studio catalogue",
            "",
            "studio.propose.catalogue:TaskCatalogue().run(workspace, '')",
            YAML,
        ),
        Step("medomni studio task list", "", "list(studio.build.definition:list_tasks(workspace))", YAML),
        Step(
            "medomni studio task release",
            f"--set {SET}",
            "[studio.build.releases:release(workspace, task) "
            f"for task in core.selection:select(workspace, '{SET}').tasks]",
            YAML,
        ),
        Step(
            "medomni studio labels list",
            "",
            "[studio.build.aces.catalogue:supported_datasets(path) "
            "for path in studio.build.aces.catalogue:list_tasks(workspace).values()]",
            YAML,
        ),
        Step(
            "medomni bench recipe list",
            "",
            "core.recipes:list_models(workspace)",
            YAML,
        ),
        Step("medomni perception encoders", "", "perception.api:list_encoders()", YAML),
        Step(
            "medomni studio encoder-status",
            "",
            "studio.review.encoder_status:EncoderStatus().run(workspace, '')",
            YAML,
        ),
        Step("medomni plugins", "", "core.inventory:list_additions(workspace)", YAML),
        Step("medomni contracts check", "", "core.contracts.registry:check_contracts(workspace)", YAML),
        Step(
            "medomni studio diagrams",
            "../diagrams.yaml",
            "studio.report.tools.diagrams:Diagrams().run(workspace, '../diagrams.yaml')",
            parse_yaml("the diagrams", "../diagrams.yaml"),
        ),
    ),
)
