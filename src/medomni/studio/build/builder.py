"""`medomni-v1`: builds a task from its template, cohort and dataset."""

import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl
from filelock import FileLock
from pydantic import TypeAdapter

from medomni.bench.arms import Arm, find_arm
from medomni.core import plugins
from medomni.core.built import BuiltTask, content_folder, read_manifest
from medomni.core.cases import Example, Measure, MeasureRanges
from medomni.core.content import content_roots
from medomni.core.contracts.built_task import BuiltArm, Manifest, Origin
from medomni.core.contracts.event_table import BIRTH
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.files import folder_sha256, json_sha256
from medomni.core.loading.event_table import EventTable
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.studio.build import instruction
from medomni.studio.build.atoms import AtomWriter, link_or_copy
from medomni.studio.build.cohorts.compiled import (
    BUILDER,
    BUILDER_VERSION,
    CompiledTask,
    compile_task,
    score_column,
)
from medomni.studio.build.cohorts.datasets import Datasets
from medomni.studio.build.cohorts.definition import TaskDefinition, find_task, is_defined
from medomni.studio.build.cohorts.pool import find_pool
from medomni.studio.build.cohorts.test_patients import require_test_patients_pass
from medomni.studio.build.concepts.mapping import read_concept_map
from medomni.studio.build.concepts.ranges import measure_ranges
from medomni.studio.build.contents import TaskTables
from medomni.studio.build.installing import RenderedArm, install
from medomni.studio.build.learners import Learners
from medomni.studio.build.origin import SourceDataset, out_of_date
from medomni.studio.build.relevance import relevance_of
from medomni.studio.build.revision import REVISION
from medomni.studio.build.sampling import draw
from medomni.studio.build.staging import Stager, converts_check, stage_everyone
from medomni.studio.build.training import (
    holds_the_same_rows,
    left_out_of_training,
    pseudo_subjects,
    write_training_set,
)
from medomni.studio.contracts.code_patterns import as_regex
from medomni.studio.contracts.cohort import DUMMY_SUFFIX

_log = logging.getLogger(__name__)


def _with_scores(task: TaskDefinition, *names: str) -> TaskDefinition:
    return replace(task, cohort=task.cohort.model_copy(update={"scores": names}))


class _Differs(Exception):
    """The copy now gives another task than was built."""


class RecipeBuilder:
    """MedOmni's own `TaskBuilder`. `build.interface` describes its methods."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.datasets = Datasets(workspace)
        self._sources: dict[tuple[str, bool], SourceDataset] = {}

    def _source(self, task: str, dataset: str) -> SourceDataset:
        key = dataset, task.endswith(DUMMY_SUFFIX)
        return self._sources.setdefault(key, SourceDataset(self._workspace, *key))

    def _source_of(self, built: BuiltTask) -> SourceDataset:
        return self._source(built.name, built.content.dataset)

    def _compiled(self, task: str) -> CompiledTask:
        return compile_task(find_task(self._workspace, task))

    def version_of(self, task: str) -> str:
        return find_task(self._workspace, task).cohort.version

    def build(self, task: str, arms: Sequence[Arm], *, training: bool) -> BuiltTask:
        workspace = self._workspace
        compiled = self._compiled(task)
        source = self._source(task, compiled.definition.template.dataset)
        stamp = source.stamp  # Before the load, so that an edit during the build is seen later.
        with self._draft(compiled) as draft, FileLock(workspace.tasks / f".{task}.lock"):
            before = read_manifest(content_folder(workspace.tasks, task))
            previous = before.arms if before else ()
            rendered = draft.render(_with_earlier_arms(arms, previous, compiled))

            def write_content(folder: Path) -> None:
                draft.write_content(
                    folder, [arm.built for arm in rendered], source.origin(compiled), training
                )

            install(
                workspace.tasks, task, rendered, previous, write_content, draft.writer, draft.scratch / "arms"
            )
            built = BuiltTask.open(workspace, task)
            self._require_fit(built, stamp, lambda: None)
        return built

    def present_policy(self, built: BuiltTask) -> DatasetPolicy | None:
        return self._source_of(built).policy(built.manifest.edition)

    def has_source(self, built: BuiltTask) -> bool:
        source = self._source_of(built)
        if source.is_dummy and not _is_of_this_builder(built):
            return False  # Dummy data is made anew by each release.
        return is_defined(self._workspace, built.name) and source.copy is not None

    def change_since(self, built: BuiltTask) -> str | None:
        """What has changed in the config since the build, if anything.

        What is not on this machine counts as unchanged, so a task that was moved still runs.
        """
        source, then = self._source_of(built), built.manifest.origin
        if then is None or not _is_of_this_builder(built):
            return "the way that MedOmni builds tasks" if self.has_source(built) else None
        if not is_defined(self._workspace, built.name):
            return None
        now = source.origin(self._compiled(built.name))
        if now.definition != then.definition:
            return "its template, cohort or labels"
        if now.package not in (None, then.package):
            return f"the package {source.dataset}"
        if source.copy and now.loading != then.loading:
            return f"the way that {source.dataset} is loaded"
        return None

    def copy_has_changed(self, built: BuiltTask) -> bool:
        """Whether the copy would now give another task.

        Files that were touched, moved or changed only where the task does not look still fit it.
        """
        source = self._source_of(built)
        if not self.has_source(built):
            source.require_readable()
            return False
        stamp = source.stamp
        try:
            self._require_fit(built, stamp, lambda: self._compare(built))
        except _Differs:
            return True
        return False

    def stage_all_files(self, built: BuiltTask) -> Path | None:
        if not self.has_source(built):
            return None

        def write(folder: Path) -> None:
            with self._draft(self._compiled(built.name)) as draft:
                if not draft.is_of(built):
                    raise out_of_date(built)
                everyone = pseudo_subjects(draft.task, draft.draw.learners, draft.tables.rows)
                stage_everyone(self._workspace, draft.task, draft.table, everyone, folder, draft.faults)

        stamp, manifest = self._source_of(built).stamp, built.manifest
        key = manifest.model_dump(mode="json", include={"files", "content_hash", "training_hash", "origin"})
        return Cache(self._workspace).folder("all-files", [stamp, key], write)

    def learners(self, built: BuiltTask) -> Learners | None:
        if built.manifest.builder != BUILDER or not self.has_source(built):
            return None
        task = self._compiled(built.name)
        return Learners(self._workspace, built, task, self.datasets.table_for(task))

    def examples(
        self, built: BuiltTask, arm: BuiltArm, count: int, seed: int
    ) -> dict[int, list[Example]] | None:
        if not self.has_source(built):
            return None
        stored = TypeAdapter(dict[int, list[Example]])

        def write(folder: Path) -> None:
            learners = self.learners(built)
            assert learners
            (folder / "examples.json").write_bytes(stored.dump_json(learners.examples(arm, count, seed)))

        stamp = self._source_of(built).stamp
        key = [stamp, built.manifest.files, arm.config_hash, count, seed]
        folder = Cache(self._workspace).folder("examples", key, write)
        return stored.validate_json((folder / "examples.json").read_bytes())

    def ranges(
        self, built: BuiltTask, measures: Sequence[tuple[str, str, str]]
    ) -> dict[Measure, MeasureRanges]:
        return measure_ranges(
            read_concept_map(content_roots(self._workspace), built.content.dataset), measures
        )

    def event_table(self, built: BuiltTask) -> EventTable | None:
        if not self.has_source(built):
            return None
        return self.datasets.table_for(self._compiled(built.name))

    def reads_the_answer(self, built: BuiltTask, name: str) -> bool:
        if not is_defined(self._workspace, built.name):
            return False
        task = self._compiled(built.name)
        definition = task.definition
        if not definition.template.hidden_fact and any(read.past_t for read in task.reads if read.in_label):
            return False
        patterns: Sequence[str] = [name]
        if name in definition.library.scores:
            others = compile_task(_with_scores(definition)).reads
            reads = compile_task(_with_scores(definition, name)).reads
            own = Counter(read.codes.patterns for read in reads) - Counter(r.codes.patterns for r in others)
            patterns = [pattern for some in own for pattern in some]
        elif attribute := definition.cohort.all_attributes.get(name):
            patterns = attribute.patterns
        if not self.has_source(built):
            return name in definition.cohort.scores or name in definition.cohort.attributes  # Not known.
        codes = self.datasets.table_for(task).codes
        unguarded = replace(task.evidence, inputs=(), concepts=None, free_text=True).visible(codes)["code"]
        read = codes.filter(pl.col("code").str.contains(as_regex(patterns)), pl.col("code") != BIRTH)
        return not read["code"].is_in(unguarded.implode()).all()

    def score_of_anchors(self, built: BuiltTask, name: str) -> pl.Series | None:
        """A clinical score at each anchor, as if the cohort listed it under `scores`; null where in doubt."""
        if (
            not self.has_source(built)
            or name not in (task := find_task(self._workspace, built.name)).library.scores
        ):
            return None
        scored = compile_task(_with_scores(task, name))
        pool = find_pool(self._workspace, scored, self.datasets.table_for(scored)).rows
        moments = built.anchors.select("subject", time=pl.col("prediction_time").cast(pl.Int64))
        return moments.join(pool, on=moments.columns, how="left", maintain_order="left")[score_column(name)]

    def _require_fit(self, built: BuiltTask, stamp: str, compare: Callable[[], None]) -> None:
        """Run `compare`, unless it has passed since a file of the copy was last written to."""
        key = [stamp, built.manifest.files, built.manifest.content_hash, built.manifest.training_hash]
        Cache(self._workspace).folder("fits", key, lambda _: compare())

    def _compare(self, built: BuiltTask) -> None:
        _log.info(f"Checking that the files of {built.content.dataset} still give {built.name}.")
        with self._draft(self._compiled(built.name)) as draft:
            if not draft.is_of(built):
                raise _Differs

    @contextmanager
    def _draft(self, task: CompiledTask) -> Iterator["_Draft"]:
        table = self.datasets.table_for(task)
        with (
            _faulty_files_reported(task.name) as faults,
            tempfile.TemporaryDirectory(dir=self._workspace.tasks, prefix=".") as scratch,
        ):
            yield _Draft(self._workspace, task, table, Path(scratch), faults)


def _is_of_this_builder(built: BuiltTask) -> bool:
    return built.manifest.builder_version == BUILDER_VERSION


def _with_earlier_arms(wanted: Sequence[Arm], previous: Sequence[BuiltArm], task: CompiledTask) -> list[Arm]:
    earlier = [find_arm(arm.arm) for arm in previous if arm.arm in plugins.names("arms")]
    kept = [arm for arm in earlier if not arm.variants or task.definition.cohort.ladder]
    return sorted({*wanted, *kept}, key=lambda arm: arm.name)


@contextmanager
def _faulty_files_reported(task: str) -> Iterator[dict[str, str]]:
    """Gather the damaged files that staging meets, and warn of them even if the build is then refused."""
    faults: dict[str, str] = {}
    try:
        yield faults
    finally:
        if faults:
            _log.warning(
                f"{task}: damaged or unfit files were left out ({len(faults)}), which can change patients "
                f"and their evidence. Download them again. The first is {min(faults)}: {faults[min(faults)]}"
            )


class _Draft:
    """A task as the copy gives it now: its patients drawn, and the evidence of the agents' sample staged."""

    def __init__(
        self,
        workspace: Workspace,
        task: CompiledTask,
        table: EventTable,
        scratch: Path,
        faults: dict[str, str],
    ) -> None:
        self.workspace, self.task, self.table, self.scratch = workspace, task, table, scratch
        self.faults = faults
        pool = find_pool(workspace, task, table)
        self.notes = pool.notes
        require_test_patients_pass(task)
        self.draw = draw(task, table, pool, converts_check(workspace, task, table, faults))
        self.stager = Stager(workspace, task, table, self.draw.sample, scratch / "converted", faults)
        self.evidence = self.stager.evidence(task.evidence)
        self.tables = TaskTables(task, table, self.draw, self.evidence)
        self.writer = AtomWriter([target.name for target in task.targets], self.tables.content.limits)

    @cached_property
    def content_hash(self) -> str:
        evidence = [self.writer.sha256(shown.contents) for shown in self.evidence]
        return json_sha256([self.tables.digest, evidence])

    @cached_property
    def training(self) -> Path:
        def write(folder: Path) -> None:
            cohort, learners = self.tables.rows, self.draw.learners
            write_training_set(folder, self.task, self.table, learners, cohort, self.workspace.scratch)

        settings = [REVISION, self.task.name, self.task.config, self.tables.digest]
        return Cache(self.workspace).folder("training", settings, write, self.table.files)

    def is_of(self, built: BuiltTask) -> bool:
        return (
            self.content_hash == built.manifest.content_hash
            and self.tables.anchors.equals(built.anchors)
            and (not built.manifest.training_hash or holds_the_same_rows(self.training, built.training()))
        )

    def render(self, arms: Sequence[Arm]) -> list[RenderedArm]:
        return [self._render(arm, variant) for arm in arms for variant in arm.variants or [None]]

    def _render(self, arm: Arm, variant: str | None) -> RenderedArm:
        evidence = self.stager.evidence(self.task.evidence_for(arm, variant)) if variant else self.evidence
        agent, atoms = self.task.definition.template.agent, {}
        questions = instruction.describe_targets(self.tables.content, self.tables.draw.known)
        for name, shown in sorted(
            zip(self.tables.atom_names, evidence, strict=True), key=lambda pair: pair[0]
        ):
            text = instruction.write_instruction(
                agent, shown.summary, questions, has_files=bool(shown.files), arm_text=arm.instruction
            )
            atoms[name] = self.writer.atom(shown.contents, text)
        rung = self.task.definition.cohort.ladder.get(variant or "")
        built = BuiltArm(
            arm=arm.name,
            variant=variant,
            adds=rung.families + rung.patterns if rung else (),
            config_hash=self.task.config_hash(self.table.rules, arm, variant),
            atom_hashes={name: self.writer.sha256(contents) for name, contents in atoms.items()},
        )
        return RenderedArm(built, atoms)

    def write_content(self, folder: Path, arms: Sequence[BuiltArm], origin: Origin, training: bool) -> None:
        for note in self.notes:
            _log.warning(f"{self.task.name}: {note}")
        left_out = left_out_of_training(self.task, self.draw.learners) if training else 0
        if left_out:
            _log.warning(
                f"{self.task.name}: {left_out:,} of {len(self.draw.learners):,} anchors are left out of the "
                "training set. To learn from them all, set `select.train_on: all`."
            )
        if training:
            shutil.copytree(self.training, folder / "training", copy_function=link_or_copy)
        manifest = Manifest(
            builder=BUILDER,
            builder_version=BUILDER_VERSION,
            edition=self.table.edition_and_policy[0],
            etl=self.table.etl,
            steps=self.draw.steps,
            arms=tuple(arms),
            content_hash=self.content_hash,
            files=self.tables.write(folder),
            files_withheld=self.stager.files_withheld(self.task.evidence, self.evidence),
            training_hash=folder_sha256(folder / "training") if training else None,
            training_left_out=left_out,
            origin=origin,
            load=self.table.report,
            relevance=relevance_of(self.workspace, self.task),
        )
        (folder / "manifest.json").write_bytes(manifest.model_dump_json(indent=1).encode())
