"""A task's definition compiled to all that a build needs: plan, targets, evidence rules and config hash."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from medomni.bench.arms import Arm
from medomni.core import plugins
from medomni.core.age import AGE
from medomni.core.contracts.base import canonical
from medomni.core.contracts.built_task import Target, config_hash_of
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.contracts.event_table import BIRTH
from medomni.core.durations import microseconds
from medomni.core.errors import MedOmniError, unknown
from medomni.core.loading.copy import Copy
from medomni.core.loading.event_table import EventTable
from medomni.core.targets import KINDS, event_column, kind_of, onset_column
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import HOUR
from medomni.studio.build.cohorts.codes import Use, require_matches
from medomni.studio.build.cohorts.definition import TaskDefinition
from medomni.studio.build.cohorts.evidence import EvidenceRules, ShownScore
from medomni.studio.build.cohorts.follow_up import DIED, dead_by
from medomni.studio.build.cohorts.on_concepts import ConceptUse
from medomni.studio.build.cohorts.rules import RuleCompiler, classes_of
from medomni.studio.build.cohorts.windows import Read, ends_a_stay
from medomni.studio.build.concepts.mapping import is_concept
from medomni.studio.build.concepts.table import VERSION as CONCEPTS_VERSION
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import bounded, settled_by_bounds
from medomni.studio.contracts.code_patterns import as_regex
from medomni.studio.contracts.cohort import CONCEPTS_INSTEAD
from medomni.studio.contracts.recipe import Codes, Guard, Inputs, Requirement

BUILDER, BUILDER_VERSION = "medomni-v1", "2"  # Raise it when the same config would build another task.
ACES_LABEL = "aces"
HAS_FILES = "has the files that must convert"
NOT_DEAD = "no death before T"
STRATUM = "also by"  # The plan's output for `select.also_by`; no target's name has a space.
_ATTRIBUTES = [pattern for attribute in CONCEPTS_INSTEAD.values() for pattern in attribute.patterns]
# Yes or no is a class, and a class is a number.
_ALSO_SCORED_AS = {"binary": ("ordinal", "number"), "ordinal": ("number",)}


def score_column(name: str) -> str:
    """The plan's output for one of a cohort's `scores`."""
    return f"score {name}"


def unfollowed_column(target: str) -> str:
    """The plan's output for whether a time to an event is censored at a gap, with the event after it."""
    return f"unfollowed {target}"


def observed_step(target: str) -> str:
    return f"{target} is observed"


@dataclass(frozen=True)
class CompiledTask:
    definition: TaskDefinition
    plan: n.CohortPlan
    targets: tuple[Target, ...]
    evidence: EvidenceRules
    reads: tuple[Read, ...]
    steps_by_t: tuple[n.Step, ...]
    config: dict[str, Any]
    concept_use: ConceptUse | None  # None for a task that names no concept.

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def hook_sources(self) -> set[str]:
        """The code of each hooks.py whose functions the task calls."""
        return {entry for key, entry in self.config["library"].items() if key.startswith("hook ")}

    @property
    def answers(self) -> tuple[tuple[str, n.Quantity], ...]:
        """The outputs that are the targets' answer columns; each target's own comes first."""
        outputs = dict(self.plan.outputs)
        names = [target.name for target in self.targets]
        names += [name for target in self.targets for name in kind_of(target).answer_columns(target)[1:]]
        return tuple((name, outputs[name]) for name in names)

    @property
    def balanced_on(self) -> Target | None:
        select = self.definition.cohort.select
        targets = {target.name: target for target in self.targets}
        if select.by and select.by not in targets:
            raise unknown(f"target of {self.name}", select.by, targets)
        target = targets[select.by] if select.by else self.targets[0]
        return target if select.balance and target.classes else None

    def evidence_for(self, arm: Arm, variant: str | None) -> EvidenceRules:
        """What an arm shows.

        A rung shows what it and the rungs below it name, as far as the template's `input` allows.
        """
        if variant is None:
            return self.evidence
        ladder = self.definition.cohort.ladder
        if set(ladder) != set(arm.variants):
            raise MedOmniError(
                f"The arm {arm.name} needs the rungs {', '.join(arm.variants)} under `ladder` in "
                f"{self.definition.cohort_path}. Add them, or choose a ladder cohort."
            )
        rungs = [ladder[name] for name in arm.variants[: arm.variants.index(variant) + 1]]
        codes = tuple(pattern for rung in rungs for pattern in rung.patterns)
        families = tuple(family for rung in rungs for family in rung.families)
        return replace(self.evidence, inputs=(*self.evidence.inputs, Inputs(codes=codes, families=families)))

    def config_hash(self, dataset: object, arm: Arm | None = None, variant: str | None = None) -> str:
        return config_hash_of([self.config, dataset, arm and asdict(arm), variant])

    def check_codes(self, table: EventTable) -> None:
        """Refuse a task whose rules, inputs or guards do not fit the dataset's codes."""
        cohort, codes = self.definition.cohort, table.codes["code"]
        # A family is checked against the registry; a copy without its files fails at a step, with counts.
        reads = [
            read for read in self.reads if not all(p.startswith(FILE_PREFIX) for p in read.codes.patterns[:1])
        ]
        for read in reads if AGE not in codes and BIRTH in codes else ():
            if AGE in read.codes.patterns:
                raise MedOmniError(
                    f"{read.place}: {table.dataset} has births, and no {AGE} for a rule to read. "
                    f"For 18 years or older, write `exists: {{codes: {BIRTH}, to: T - 18y}}`."
                )
        uses = [Use(read.place, read.codes, read.needs_a_match) for read in reads]
        uses += [Use("`input`", part) for part in (*self.evidence.inputs, *cohort.ladder.values())]
        uses += [Use("A guard", guard) for guard in self.evidence.guards]
        require_matches(uses, table)
        self._require_scores_shown(table)
        if table.copy and any(guard.mentions for guard in self.evidence.guards):
            self._require_descriptions(table.copy)

    def _require_scores_shown(self, table: EventTable) -> None:
        """Refuse a shown score that reads a hidden code: the hidden part would pass for a normal one."""
        if not self.evidence.scores:
            return
        hidden = table.codes.join(self.evidence.visible(table.codes), on="code", how="anti")["code"]
        for score in self.evidence.scores:
            for match in (
                node for node in n.walk(score.quantity) if isinstance(node, Match) and node.pattern
            ):
                for code in hidden.filter(hidden.str.contains(match.pattern or "")).head(1):
                    raise MedOmniError(
                        f"The score {score.name} reads {code}, which evidence does not show. Add it to "
                        "`input.codes`, unless it is guarded; or take the score out of `input.scores`."
                    )

    def _require_descriptions(self, copy: Copy) -> None:
        """Refuse a guard on words if the copy lacks a dictionary that describes the codes shown.

        Without its dictionary, a code such as LAB//220615 would pass a guard on the word creatinine.
        """
        for name, table in copy.package.config.tables.items():
            for rule in table.rules if name in copy.layout.files else ():
                if rule.dictionary in copy.layout.absent and self.evidence.could_show(rule.code):
                    raise MedOmniError(
                        f"A guard looks for words in the descriptions of {rule.code}, and this copy lacks "
                        f"{rule.dictionary}, which holds them. Add that table."
                    )


def _sees_ahead(task: TaskDefinition) -> bool:
    return any(departure.check == "eligible at T" for departure in task.departures)


def _origin(task: TaskDefinition) -> tuple[n.CohortPlan, RuleCompiler]:
    if anchor := task.cohort.anchor:
        plus = microseconds(anchor.plus)
        name = f"{'every' if anchor.pick == 'all' else anchor.pick} {' or '.join(anchor.event)}"
        trigger = Match(pattern=as_regex(anchor.event))
        t = n.Now() if anchor.every else n.Shift(n.Trigger(), plus)
        compiler = RuleCompiler(task, trigger, t, plus, [Read("The anchor", Codes(codes=anchor.event))])
        repeat, steps = compiler.repeat(anchor, sees_ahead=_sees_ahead(task))
        name += f", then every {anchor.every}" if repeat else ""
        return n.CohortPlan(name, trigger, t, tuple(steps), pick=anchor.pick, repeat=repeat), compiler

    aces = task.aces
    assert aces is not None
    used: dict[str, object] = {"aces": [aces.task_sha256, aces.predicates_sha256]}
    return aces.plan, RuleCompiler(task, aces.plan.trigger, aces.plan.prediction_time, None, used=used)


def compile_task(task: TaskDefinition) -> CompiledTask:
    """Turn a task's files into a plan, targets and evidence rules. No data is read."""
    template, cohort = task.template, task.cohort
    plan, compiler = _origin(task)
    has_files = (Requirement(name=HAS_FILES, files=cohort.converts),) if cohort.converts else ()
    steps = [
        *(replace(step, condition=bounded(step.condition)) for step in plan.steps),
        *compiler.steps(cohort.require + has_files),
    ]
    if (source := cohort.source).fraction < 1:
        steps.insert(
            0,
            n.Step(
                f"source population ({100 * source.fraction:g}%)", n.Sampled(source.salt, source.fraction)
            ),
        )

    guards, targets, outputs = [template.exclude, cohort.guard], [], []
    has_past_label, dies_last = False, False
    for wanted in template.targets:
        classes: tuple[int, ...] | None
        timing: dict[str, Any] = {}
        if cohort.aces and wanted.label_name == ACES_LABEL:
            quantity, classes, question = dict(plan.outputs)["label"], (0, 1), template.agent.statement
        else:
            already = len(compiler.reads)
            label, quantity = compiler.label(wanted.label_name)
            sources = [read for read in compiler.reads[already:] if read.in_label]
            has_past_label |= bool(sources) and not any(read.past_t for read in sources)
            classes, question = classes_of(label), label.question
            guards.append(label.guard)
            dies_last |= bool(label.follow_up and label.follow_up.death_on_the_day == "after")
            if ties := tuple(compiler.ties):
                name = f"no event on the day of a discharge leaves {wanted.name} open"
                steps.append(n.Step(name, n.Not(bounded(n.Some(ties)))))
            if label.time_to:
                _, outcome, competing = compiler.time_to(wanted.label_name, label.time_to)
                horizon = microseconds(label.time_to.horizon) / HOUR
                timing = {"kind": "time_to_event", "horizon": horizon, "competing": competing}
                outputs.append((event_column(wanted.name), bounded(outcome)))
                if unfollowed := compiler.unfollowed(wanted.label_name, label.time_to, outcome):
                    outputs.append((unfollowed_column(wanted.name), unfollowed))
        targets.append(
            Target(
                name=wanted.name,
                metric=wanted.metric,
                question=wanted.question or question,
                classes=classes,
                **timing,
            )
        )
        _require_fitting_metric(targets[-1])
        answer = bounded(quantity)
        steps += settled_by_bounds(wanted.name, quantity)
        outputs.append((wanted.name, answer))
        steps.append(n.Step(observed_step(wanted.name), n.Defined(answer)))
    if not _sees_ahead(task):
        dead: n.Quantity = n.Occurs(DIED, by=plan.prediction_time)
        # An ACES task keeps its rows; and a label can say that a death comes last on its day.
        if cohort.anchor and not dies_last:
            shows_life = not ends_a_stay(cohort.anchor.event)
            dead = dead_by(plan.prediction_time, alive_at=n.Trigger() if shows_life else None)
        steps.append(n.Step(NOT_DEAD, n.Not(dead)))
    steps_by_t = tuple(compiler.steps_by_t)
    if cohort.select.also_by:
        outputs.append(
            (STRATUM, n.All(tuple(step.condition for step in compiler.steps((cohort.select.also_by,)))))
        )
    outputs += [(score_column(name), compiler.score(name)) for name in cohort.scores]
    if cohort.scores_subjects_again:
        outputs += [
            (onset_column(wanted.name), compiler.to_onset[wanted.label_name])
            for wanted, target in zip(template.targets, targets, strict=True)
            if target.kind == "binary" and wanted.label_name in compiler.to_onset
        ]
    shown = tuple(_shown_score(compiler, name) for name in template.input.scores)
    concept_use = _concept_use(task, compiler.reads, guards)
    # A label that reads nothing after T is a hidden fact, whether or not its template says so.
    is_hidden = template.hidden_fact or has_past_label
    if is_hidden:
        guards += [Guard(if_present=read.codes.patterns) for read in compiler.reads if read.in_label]

    free_text = not is_hidden if template.input.free_text is None else template.input.free_text
    evidence = EvidenceRules(
        (template.input, *filter(None, [cohort.input])),
        tuple(guards),
        free_text,
        task.concepts if concept_use else None,
        shown,
        tuple(task.library.filler.values()) if "*" in template.input.patterns else (),
    )
    patterns = (pattern for read in compiler.reads for pattern in read.codes.patterns)
    required = tuple(p.removeprefix(FILE_PREFIX) for p in patterns if p.startswith(FILE_PREFIX))
    config = {
        "builder": [BUILDER, BUILDER_VERSION],
        "template": canonical(template.model_copy(update={"authors": (), "review": "signed off"})),
        "cohort": canonical(cohort),
        "library": compiler.used,
        "families": _family_rules(
            evidence, [*cohort.ladder.values(), Inputs(families=(*required, *template.input.last))]
        ),
    }
    if evidence.filler:
        config["filler"] = list(map(canonical, evidence.filler))
    if concept_use:
        # A guard can hide codes through any concept.
        covered = ["*"] if any(map(canonical, guards)) else [*concept_use.patterns, *_ATTRIBUTES]
        config["concepts"] = [CONCEPTS_VERSION, task.concepts.rules(covered)]
    return CompiledTask(
        task,
        replace(plan, steps=tuple(steps), outputs=tuple(outputs)),
        tuple(targets),
        evidence,
        tuple(compiler.reads),
        steps_by_t,
        config,
        concept_use,
    )


def _shown_score(compiler: RuleCompiler, name: str) -> ShownScore:
    quantity = compiler.score(name)
    by_visit = any(isinstance(node, n.Window | n.Seek) and node.same_visit for node in n.walk(quantity))
    if compiler.anchor_to_t is None or by_visit:
        raise MedOmniError(
            f"Evidence cannot show the score {name}: that needs a cohort with an `anchor`, and a score that "
            "does not go by visit. Take it out of `input.scores`."
        )
    description = compiler.task.library.scores[name].description
    lag = None if compiler.prediction_time == n.Now() else compiler.anchor_to_t
    return ShownScore(name, description, quantity, compiler.trigger, lag)


def _concept_use(task: TaskDefinition, reads: Iterable[Read], guards: Iterable[Guard]) -> ConceptUse | None:
    cohort, guards = task.cohort, tuple(guards)
    inputs = (task.template.input, *filter(None, [cohort.input]), *cohort.ladder.values())
    read = (*(one.codes for one in reads), *inputs, *cohort.attributes.values())
    if not (task.is_portable or any(is_concept(p) for part in (*read, *guards) for p in part.patterns)):
        return None
    use = ConceptUse(task.concepts, read, guards)
    task.concepts.require_known(use.patterns)
    return use


def _family_rules(evidence: EvidenceRules, rungs: Iterable[Inputs]) -> object:
    """How the task's files are converted. Looking each family up also catches a misspelt one."""
    parts: list[Inputs | Guard] = [*evidence.inputs, *evidence.guards, *rungs]
    named = {family for part in parts for family in part.families}
    if not named:
        return None
    from medomni.core.families.registry import get_family
    from medomni.core.families.staging import CONVERTER_VERSION

    return [CONVERTER_VERSION, {family: canonical(get_family(family)) for family in named}]


def _require_fitting_metric(target: Target) -> None:
    if target.metric not in plugins.names("metrics"):
        raise unknown("metric", target.metric, plugins.names("metrics"))
    made_for = {kind.default_metric: name for name, kind in KINDS.items()}.get(target.metric, target.kind)
    if made_for not in (target.kind, *_ALSO_SCORED_AS.get(target.kind, ())):
        raise MedOmniError(
            f"{target.metric} cannot score the label of {target.name}. "
            f"Set `metric: {kind_of(target).default_metric}`."
        )
