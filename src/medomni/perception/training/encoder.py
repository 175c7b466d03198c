"""Trains an encoder, measures it, and writes its folder."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

from medomni.core.content import SHIPPED
from medomni.core.contracts.model_card import CardFile
from medomni.core.encoder_training import are_same_data, note_training
from medomni.core.errors import MedOmniError
from medomni.core.families.registry import get_family
from medomni.core.files import atomic_folder, holds_files
from medomni.core.leak_checks import require_no_failed_checks
from medomni.core.selection import each_once, select
from medomni.core.standing import open_current
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue, Encoder, check_name
from medomni.perception.encoders import trained
from medomni.perception.encoders.trained import Forests, stacked
from medomni.perception.training.examples import Examples, answer, choose_family
from medomni.perception.training.fitting import auc_with_interval, fit

_log = logging.getLogger(__name__)

FEWEST_OF_A_CLASS = 10
_MODEL_FILE = "trees.json.gz"


@dataclass(frozen=True)
class Result:
    """One label on one task's scored anchors. The AUC is null where they hold too few of a class."""

    task: str
    label: str
    anchors: int
    unmeasured: int
    auc: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.auc is None:
            return f"{self.label} has too few of one class to be measured"
        return f"{self.label} {self.auc:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Trained:
    folder: Path
    results: list[Result]


class _Training:
    def __init__(
        self,
        workspace: Workspace,
        sources: list[Examples],
        tests: list[Examples],
        family: str,
        bases: list[Encoder],
    ) -> None:
        self._workspace, self._sources, self._tests = workspace, sources, tests
        self._family, self._bases = family, bases
        self._ids = [base.cards[family].id for base in bases]
        self._dataset = sources[0].task.content.dataset
        # A person whom any of the tasks scores is learned from in none.
        scored = [one.task.anchors["person"] for one in tests if one.task.content.dataset == self._dataset]
        self._files = [one.training(family, pl.concat(scored)) for one in sources]
        self._shares: dict[str, float] = {}

    def fit(self) -> Forests:
        for source, files in zip(self._sources, self._files, strict=True):
            if files.is_empty():
                raise MedOmniError(
                    f"{source.task.name} has no training person with a file of {self._family}. Give its "
                    "cohort a split that holds out only some persons; in k folds, everyone is scored."
                )
        found = [
            source.measure(self._workspace, files, self._ids)
            for source, files in zip(self._sources, self._files, strict=True)
        ]
        names = tuple(dict.fromkeys(name for some in found for one in some if one for name in one.names))
        trees = {}
        for source, files, features in zip(self._sources, self._files, found, strict=True):
            rows = stacked(features, names)
            for target in source.targets:
                answers = files[answer(target)].cast(pl.Float64).to_numpy()
                known = np.isfinite(answers) & np.isfinite(rows).any(axis=1)
                if not _has_both_classes(answers[known]):
                    raise MedOmniError(
                        f"{source.task.name} has under {FEWEST_OF_A_CLASS} measurable training files of "
                        f"one class of {target}. Connect more of the dataset, or use a task without it."
                    )
                _log.info(f"Fitting {target} to {known.sum():,} files.")
                trees[target] = fit(rows[known], answers[known])
                self._shares[target] = float(answers[known].mean())
        return Forests(features=names, trees=trees, needs={base.name: _hashes(base) for base in self._bases})

    def results(self, forests: Forests) -> Iterator[Result]:
        """An anchor with no measurable file stays in the score, with the training share as its risk."""
        for test in self._tests:
            task, files = test.task, test.held_out(self._family)
            rows = stacked(test.measure(self._workspace, files, self._ids), forests.features)
            measured = np.isfinite(rows).any(axis=1)
            predicted = forests.predict(rows[measured]) if measured.any() else {}
            for target in (name for name in test.targets if name in forests.trees):
                risks = np.full(task.anchors.height, self._shares[target])
                risks[files["subject_id"].to_numpy()[measured]] = predicted.get(target, [])
                answers = task.anchor_answers[target].cast(pl.Float64).to_numpy()
                known, persons = np.isfinite(answers), task.anchors["person"].to_numpy()
                scores = (
                    auc_with_interval(risks[known], answers[known], persons[known])
                    if _has_both_classes(answers[known])
                    else ()
                )
                yield Result(task.name, target, len(risks), len(risks) - int(measured.sum()), *scores)

    def card(self, folder: Path, results: list[Result]) -> dict[str, Any]:
        """It also writes whom the encoder was trained on into `folder`."""
        tasks = [source.task for source in self._sources]
        persons = pl.concat([files["person"] for files in self._files]).unique()
        described = f"The {len(persons):,} training persons of {' and '.join(task.name for task in tasks)}."
        policy, family = tasks[0].content.policy, get_family(self._family, self._workspace)
        licence = policy.license.id if policy.license else "an unknown licence"
        targets = [one for task in tasks for one in task.content.targets if one.name in self._shares]
        return {
            "code": f"{trained.__name__}:{trained.encode.__name__}",
            "data": _MODEL_FILE,
            "builds_on": [base.name for base in self._bases],
            "window": all(base.file.window for base in self._bases),
            "families": {family.id: None},
            "modality": family.modality,
            "summary": f"Probabilities learned from {self._dataset}, of {', '.join(self._shares)}."[:240],
            "authors": "Your name",
            "intended_use": "For research, not for care.",
            "limits": [
                f"The probabilities fit patients like those of {self._dataset}. Elsewhere they may rank "
                "patients well and still be too high or too low."
            ],
            "outputs": {
                "kind": "labels",
                "scale": "probability",
                "labels": {target.name: target.question or target.name for target in targets},
            },
            "reliability": _reliability(results),
            "trained_on": note_training(folder, tasks[0], persons, described).model_dump(
                mode="json", exclude_defaults=True
            ),
            "non_training": f"The scored persons of {' and '.join(one.task.name for one in self._tests)}.",
            "license": f"Made from {self._dataset}, under {licence}. {policy.attribution or ''}".strip(),
        }


def _has_both_classes(answers: np.typing.NDArray[np.float64]) -> bool:
    return bool(min(answers.sum(), len(answers) - answers.sum()) >= FEWEST_OF_A_CLASS)


def _hashes(base: Encoder) -> dict[str, str | None]:
    """A shipped encoder's code changes with each release, while what it measures is meant to stay."""
    fields = {"weights_sha256"} if base.folder.is_relative_to(SHIPPED) else {"weights_sha256", "code_sha256"}
    return base.runtime().model_dump(include=fields)


def _reliability(results: list[Result]) -> dict[str, str]:
    if all(result.auc is None for result in results):
        return {"status": "unmeasured"}
    sentences = ["AUC on held-out persons, with its 95% interval."]
    for task, last in {result.task: result for result in results}.items():
        scores = "; ".join(str(result) for result in results if result.task == task)
        sentences.append(f"{task}, {last.anchors:,} anchors, {last.unmeasured:,} not measurable: {scores}.")
    return {"status": "measured", "evidence": " ".join(sentences)}


def _bases(catalogue: Catalogue, family: str, names: Sequence[str]) -> list[Encoder]:
    fitting = [
        one
        for one in catalogue.all()
        if family in one.cards
        and one.can_be_built_on
        and {"labels", "embedding"} & set(one.file.outputs.kind)
    ]
    chosen = [catalogue.encoder(name) for name in each_once(names)]
    if any(one not in fitting for one in chosen):
        choices = ", ".join(one.name for one in fitting) or "none"
        raise MedOmniError(f"--builds-on takes untrained encoders of {family}. There are: {choices}.")
    if not (chosen := chosen or [one for one in fitting if not one.obstacle()]):
        raise MedOmniError(
            f"No untrained encoder of {family} can run here. `medomni perception encoders` says why."
        )
    for one in chosen:
        one.runtime()
    return chosen


def _check_tasks(workspace: Workspace, sources: list[Examples], others: list[Examples]) -> None:
    if len({(one.task.content.dataset, one.task.manifest.edition) for one in sources}) > 1:
        raise MedOmniError("An encoder learns from one copy of one dataset. Give the others as --measure-on.")
    labels = [target for one in sources for target in one.targets]
    if len(set(labels)) < len(labels):
        raise MedOmniError("Two of the tasks have a target of the same name. Train on one of them.")
    for one in sources:
        if not one.targets:
            raise MedOmniError(f"{one.task.name} has no yes-or-no target. Add one, such as a threshold.")
        if len(one.targets) < len(one.task.content.targets):
            _log.info(
                f"Of {one.task.name}, only the yes-or-no targets are learned: {', '.join(one.targets)}."
            )
    dataset = sources[0].task.content.dataset
    for one in others:
        if (theirs := one.task.content.dataset) != dataset and are_same_data(workspace, theirs, dataset):
            raise MedOmniError(
                f"{theirs} is {dataset} under another name, so {one.task.name} may score the training "
                f"persons. Measure on a task of {dataset}."
            )
        if not set(one.targets) & set(labels):
            raise MedOmniError(f"{one.task.name} has none of the targets {', '.join(labels)}. Leave it out.")


def train_encoder(
    name: str,
    tasks: str | Sequence[str],
    *,
    family: str | None = None,
    builds_on: Sequence[str] = (),
    measure_on: Sequence[str] = (),
    out: Path | None = None,
    workspace: Workspace | None = None,
) -> Trained:
    """Learn the yes-or-no targets of built `tasks` from the latest file of each training anchor.

    It is measured on the scored anchors of these, and of `measure_on`, and learns from none of their persons.
    """
    workspace = workspace or Workspace.open()
    check_name(name)
    catalogue, folder = Catalogue(workspace), out or workspace.content / "encoders" / name
    if out is None and name in catalogue.names:
        raise MedOmniError(f"There is already an encoder named {name!r}. Choose another name.")
    if holds_files(folder):
        raise MedOmniError(f"{folder} is not an empty folder. Remove it, or choose another.")
    learned = select(workspace, task=tasks).tasks
    built = open_current(workspace, select(workspace, task=[*learned, *measure_on]))
    for task in built:
        require_no_failed_checks(task)
    tests = [Examples.of(workspace, task) for task in built]
    sources = tests[: len(learned)]
    _check_tasks(workspace, sources, tests[len(learned) :])
    family = choose_family(tests, family)
    training = _Training(workspace, sources, tests, family, _bases(catalogue, family, builds_on))
    forests = training.fit()
    results = list(training.results(forests))
    with atomic_folder(folder.resolve()) as partial:
        forests.save(partial / _MODEL_FILE)
        card = training.card(partial, results)
        CardFile.model_validate(card)
        text = yaml.safe_dump(card, sort_keys=False, allow_unicode=True, width=105)
        (partial / "card.yaml").write_text(text, encoding="utf-8")
    return Trained(folder, results)
