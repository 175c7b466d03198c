"""`medomni-v1`: builds a task from its template, cohort and dataset."""

import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from filelock import FileLock

from medomni.bench.arms import Arm, find_arm
from medomni.core import plugins
from medomni.core.built import BuiltTask, atom_folder, content_folder
from medomni.core.contracts.built_task import Atom, BuiltArm, Limits, Manifest, Target, TaskContent
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_folder, file_sha256, folder_sha256, json_sha256
from medomni.core.loading.event_table import EventTable
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.studio.build import instruction
from medomni.studio.build.atoms import AtomWriter, Contents, link_or_copy
from medomni.studio.build.cohorts.compiled import BUILDER, BUILDER_VERSION, CompiledTask, compile_task
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.pool import SMALLEST_CLASS, Patients, answer, candidates, choose, find_pool
from medomni.studio.build.cohorts.test_patients import require_test_patients_pass
from medomni.studio.build.staging import Evidence, Stager, converts_check
from medomni.studio.build.training import write_training_set
from medomni.studio.data import Datasets
from medomni.studio.proposals.relevance import relevance_of

_log = logging.getLogger(__name__)


class RecipeBuilder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._datasets = Datasets(workspace)

    def version_of(self, task: str) -> str:
        return find_task(self._workspace, task).cohort.version

    def build(self, task: str, arms: Sequence[Arm], *, training: bool) -> BuiltTask:
        compiled = compile_task(find_task(self._workspace, task))
        table = self._datasets.table_for(compiled.definition)
        pool = find_pool(self._workspace, compiled, table)
        require_test_patients_pass(compiled)
        workspace, tasks = self._workspace, self._workspace.tasks
        with _faulty_files_reported(task) as faults:
            cohort = choose(compiled, pool, converts_check(workspace, compiled, table, faults))
            with (
                FileLock(tasks / f".{task}.lock"),
                tempfile.TemporaryDirectory(dir=tasks, prefix=".") as work,
            ):
                _Build(workspace, compiled, table, pool, cohort, Path(work), faults).install(arms, training)
        return BuiltTask.open(workspace, task)


@contextmanager
def _faulty_files_reported(task: str) -> Iterator[dict[str, str]]:
    """Also when the build is refused, since they can be why."""
    faults: dict[str, str] = {}
    try:
        yield faults
    finally:
        if faults:
            _log.warning(
                f"{task}: damaged or unfit files were left out ({len(faults)}), which can change patients "
                f"and their evidence. Download them again. The first is {min(faults)}: {faults[min(faults)]}"
            )


class _Build:
    """Writes everything in a scratch folder first, so that a failure leaves the last build as it was."""

    def __init__(
        self,
        workspace: Workspace,
        task: CompiledTask,
        table: EventTable,
        pool: Patients,
        cohort: Patients,
        scratch: Path,
        faults: dict[str, str],
    ) -> None:
        self.workspace, self.task, self.table, self.pool, self.scratch = workspace, task, table, pool, scratch
        self.steps, self.relevance = cohort.steps, relevance_of(workspace, task)
        anchors = cohort.rows.sort("rank")
        self.stager = Stager(workspace, task, table, anchors, scratch / "converted", faults)
        self._evidence: dict[str | None, list[Evidence]] = {None: self.stager.evidence(task.evidence)}
        names = _opaque_names(task.name, self._evidence[None])
        self.cohort = anchors.with_columns(atom=pl.Series(names), position=pl.int_range(pl.len())).sort(
            "atom"
        )
        self.content = self._content()
        self.writer = AtomWriter([target.name for target in task.targets], self.content.limits)

    def _content(self) -> TaskContent:
        subgroups, definition = self.stager.subgroups(), self.task.definition
        atoms = [
            Atom(
                atom=row["atom"],
                subject=row["subject"],
                prediction_time=datetime(1970, 1, 1) + timedelta(microseconds=row["time"]),
                person=row["person"] if self.table.persons else None,
                weight=row["weight"],
                sex=subgroups[row["position"]][0],
                age=subgroups[row["position"]][1],
            )
            for row in self.cohort.iter_rows(named=True)
        ]
        return TaskContent(
            task=self.task.name,
            version=definition.cohort.version,
            dataset=definition.template.dataset,
            targets=tuple(map(self._with_counts, self.task.targets)),
            balanced_on=self.task.balanced_on.name if self.task.balanced_on else None,
            limits=Limits(**definition.template.agent.environment.model_dump(exclude={"allow_internet"})),
            policy=self.table.edition_and_policy[1],
            atoms=tuple(atoms),
        )

    def _with_counts(self, target: Target) -> Target:
        counts, unscorable = Patients(self.cohort, ()).class_counts(target), None
        if counts and sorted(counts)[-2] < SMALLEST_CLASS:
            unscorable = (
                f"too few in a class: {' and '.join(map(str, counts))} patients, of {SMALLEST_CLASS} needed"
            )
        elif self.cohort[answer(target)].n_unique() == 1:
            unscorable = "every patient has the same answer"
        pool_counts = candidates(self.task, self.pool).class_counts(target)
        return target.model_copy(update={"pool_counts": pool_counts, "unscorable": unscorable})

    def _answers_csv(self) -> bytes:
        lines = ["subject_id,target,value,metric"]
        for target in self.task.targets:
            for subject, value in self.cohort.select("subject", answer(target)).iter_rows():
                written = (
                    int(value) if target.classes else np.format_float_positional(np.float32(value), trim="0")
                )
                lines.append(f"{subject},{target.name},{written},{target.metric}")
        return "".join(f"{line}\n" for line in lines).encode()

    def _evidence_by_atom(self, arm: Arm | None, variant: str | None) -> list[tuple[str, Evidence]]:
        if arm and variant not in self._evidence:
            self._evidence[variant] = self.stager.evidence(self.task.evidence_for(arm, variant))
        places = self.cohort.select("atom", "position").iter_rows()
        return [(name, self._evidence[variant][position]) for name, position in places]

    def _render_arm(self, arm: Arm, variant: str | None) -> tuple[BuiltArm, dict[str, Contents]]:
        questions = {
            target.name: instruction.describe_target(
                target,
                self.cohort[answer(target)].to_list(),
                balanced=target.name == self.content.balanced_on,
            )
            for target in self.task.targets
        }
        agent, atoms = self.task.definition.template.agent, {}
        for name, evidence in self._evidence_by_atom(arm, variant):
            text = instruction.write_instruction(
                agent, evidence.summary, questions, has_files=bool(evidence.files), arm_text=arm.instruction
            )
            atoms[name] = self.writer.atom(evidence.contents, text)
        hashes = {name: self.writer.sha256(contents) for name, contents in atoms.items()}
        config_hash = self.task.config_hash(self.table.rules, arm, variant)
        rung = self.task.definition.cohort.ladder.get(variant or "")
        adds = rung.families + rung.patterns if rung else ()
        built = BuiltArm(
            arm=arm.name, variant=variant, adds=adds, config_hash=config_hash, atom_hashes=hashes
        )

        return built, atoms

    def _is_installed(self, arm: BuiltArm) -> bool:
        """All or none: if only the changed atoms were new, their file times could tell their class."""
        return all(
            folder_sha256(atom_folder(self.workspace.tasks, arm.arm, arm.variant, name)) == digest
            for name, digest in arm.atom_hashes.items()
        )

    def _write_content(self, folder: Path, arms: list[BuiltArm], training: bool) -> None:
        (folder / "content.json").write_bytes(self.content.model_dump_json(indent=1).encode())
        (folder / "answers.csv").write_bytes(self._answers_csv())
        if training:
            settings = [self.task.name, self.task.config, self.cohort.select("subject", "time").rows()]
            made = Cache(self.workspace).folder("training", settings, self._write_training, self.table.files)
            shutil.copytree(made, folder / "training", copy_function=link_or_copy)
        files = {name: file_sha256(folder / name) for name in ("content.json", "answers.csv")}
        evidence = [self.writer.sha256(shown.contents) for _, shown in self._evidence_by_atom(None, None)]
        patients = self.content.model_dump(mode="json", exclude={"release", "policy"})
        manifest = Manifest(
            builder=BUILDER,
            builder_version=BUILDER_VERSION,
            edition=self.table.edition_and_policy[0],
            etl=self.table.etl,
            steps=self.steps,
            arms=tuple(arms),
            content_hash=json_sha256([patients, files["answers.csv"], evidence]),
            files=files,
            files_withheld=self.stager.files_withheld(self.task.evidence, self._evidence[None]),
            training_hash=folder_sha256(folder / "training") if training else None,
            relevance=self.relevance,
        )
        (folder / "manifest.json").write_bytes(manifest.model_dump_json(indent=1).encode())

    def _write_training(self, folder: Path) -> None:
        write_training_set(folder, self.task, self.table, self.pool.rows, self.cohort, self.workspace.scratch)

    def install(self, wanted: Sequence[Arm], training: bool) -> None:
        tasks = self.workspace.tasks
        previous = _previous_arms(content_folder(tasks, self.task.name))
        kept = [find_arm(arm.arm) for arm in previous if arm.arm in plugins.names("arms")]
        kept = [arm for arm in kept if not arm.variants or self.task.definition.cohort.ladder]
        arms = sorted({*wanted, *kept}, key=lambda arm: arm.name)
        rendered = [self._render_arm(arm, variant) for arm in arms for variant in arm.variants or [None]]
        unchanged = [arm for arm, _ in rendered if arm in previous and self._is_installed(arm)]
        changed = [arm for arm, _ in rendered if arm not in unchanged]
        for arm, atoms in sorted(rendered, key=lambda pair: pair[0] not in unchanged):
            root, place = (
                (tasks, self.writer.adopt) if arm in unchanged else (self.scratch / "arms", self.writer.write)
            )
            for name, contents in atoms.items():
                place(atom_folder(root, arm.arm, arm.variant, name), contents)
        with atomic_folder(content_folder(tasks, self.task.name)) as folder:
            self._write_content(folder, [arm for arm, _ in rendered], training)
            for arm in (arm for arm in (*previous, *changed) if arm not in unchanged):
                for name in arm.atom_hashes:
                    shutil.rmtree(atom_folder(tasks, arm.arm, arm.variant, name), ignore_errors=True)
            for arm in changed:
                atom_folder(tasks, arm.arm, arm.variant, "").mkdir(parents=True, exist_ok=True)
                for name in arm.atom_hashes:
                    where = (arm.arm, arm.variant, name)
                    atom_folder(self.scratch / "arms", *where).rename(atom_folder(tasks, *where))


def _previous_arms(folder: Path) -> tuple[BuiltArm, ...]:
    try:
        return read_json(folder / "manifest.json", Manifest).arms
    except (FileNotFoundError, MedOmniError):  # Building again is how a damaged task is mended.
        return ()


def _opaque_names(task: str, evidence: Sequence[Evidence]) -> list[str]:
    """Made from the evidence alone: a hash of the subject's id could be reversed by trying every id."""
    seen: Counter[bytes] = Counter()
    names = []
    for shown in evidence:
        seen[shown.events_csv] += 1
        names.append(json_sha256([task, shown.events_csv.decode(), seen[shown.events_csv]])[:20])
    return names
