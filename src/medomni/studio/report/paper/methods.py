"""Drafts the methods from the configs, manifests and run records. It says only what they hold."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import get_args

import numpy as np

from medomni import __version__
from medomni.bench.scoring.records import is_rescaled
from medomni.core.contracts.built_task import Target
from medomni.core.contracts.event_table import CAUSES
from medomni.core.contracts.leak_checks import Outcome
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.leak_checks import read_checks
from medomni.core.splits import IN_TURN
from medomni.core.text import listed
from medomni.studio.contracts.checklist import Passage
from medomni.studio.contracts.recipe import Guard
from medomni.studio.report.findings import Conclusions
from medomni.studio.report.pages import metric_name
from medomni.studio.report.paper.flow import build_steps, conditions, undated
from medomni.studio.report.paper.sides import Entrant
from medomni.studio.report.paper.study import TaskStudy
from medomni.studio.report.publish import Cleared

DEFINITION_FILE = "definition.json"
_MOST_LISTED = 12
_CHANGED = "the task's config has changed since the build, or is not on this machine"
_KINDS = {
    "binary": "yes or no",
    "ordinal": "ordered classes",
    "number": "a number",
    "time_to_event": "a time to an event",
}
_METRICS = {
    "auc": "the area under the ROC curve (AUC)",
    "qwk": "Cohen's kappa with quadratic weights (QWK)",
    "mae": "the mean absolute error (MAE)",
    "concordance": "Uno's concordance up to the horizon",
}
_DEATHS = {
    "positive": "counted as the outcome",
    "negative": "counted as no outcome",
    "exclude": "left the patient out",
    "ignore": "changed nothing",
}


def _ask(what: str) -> str:
    return f"[Authors: {what}.]"


def _some(words: Sequence[str]) -> str:
    return listed(words, most=_MOST_LISTED)


def _credit(policy: DatasetPolicy) -> str:
    return f" ({policy.attribution.rstrip('.')})" if policy.attribution else ""


def _learned_elsewhere(cleared: Cleared) -> Iterator[str]:
    for (task, label), source in cleared.trained_on:
        if (task, label) not in cleared.barred:
            how = f"used the encoder {source.encoder}, which" if source.encoder else "was scored as it"
            data = f"{source.task}, of {source.dataset}" if source.task else source.dataset
            yield f"On {task}, {label} {how} had been fitted to {data}{_credit(source.policy)}."


def _source(study: TaskStudy) -> str:
    task, policy = study.task, study.task.content.policy
    if task.manifest.edition == "dummy":
        return f"The data were generated in the form of {task.content.dataset}, and are no real patients'."
    sites = study.task.anchors["site"].drop_nulls().n_unique() if "site" in task.attributes else 0
    return (
        f"The data are edition {task.manifest.edition} of {task.content.dataset}"
        + f"{_credit(policy)}."
        + f" The scored patients come from {sites:,} sites." * (sites > 1)
    )


def _participants(study: TaskStudy) -> str:
    steps = conditions(build_steps(study))
    text = f"These steps were applied in turn: {'; '.join(steps)}. " * bool(steps)
    if not study.definition:
        return text + _ask(f"give the prediction time, since {_CHANGED}")
    if not (anchor := study.definition.cohort.anchor):
        return text + "The prediction times (T) came from an ACES task file."
    which = "each" if anchor.pick == "all" else f"the {anchor.pick}"
    when = "at" if anchor.plus == "0" else f"{anchor.plus} after"
    again = f", and then every {anchor.every} up to {anchor.up_to}" if anchor.every else ""
    return (
        f"The prediction time (T) was {when} {which} event {listed(anchor.event, 'or')}{again}. "
        f"{text}".strip()
    )


def _preparation(study: TaskStudy) -> str:
    if not (load := study.task.manifest.load):
        return _ask("say how the data were prepared, since the build records no load of raw tables")
    tables = [table for table in load.tables if table.files]
    causes = dict.fromkeys(cause for table in tables for cause in (*table.dropped, *table.in_doubt))
    return (
        f"The raw tables ({_some([table.table for table in tables])}) were turned into events in "
        "the MEDS format, "
        "each dated by when it became known."
        + f" Rows or values were set aside for: {'; '.join(CAUSES[cause] for cause in causes)}."
        * bool(causes)
    )


def _outcome(study: TaskStudy, target: Target) -> str:
    text = f"{target.name} ({_KINDS[target.kind]})" + f', asked as "{target.question}"' * bool(
        target.question
    )
    if target.horizon:
        text += f" Its horizon was {target.horizon:g} hours."
        text += f" These competed with it: {listed(target.competing)}." * bool(target.competing)
    if definition := study.definition:
        name = next((one.label_name for one in definition.template.targets if one.name == target.name), "")
        if (label := definition.library.labels.get(name)) and (follow := label.follow_up):
            text += f" Follow-up ran until {follow.until}, and a death before then {_DEATHS[follow.death]}."
    return text if text.endswith((".", '"')) else f"{text}."


def _outcomes(study: TaskStudy) -> str:
    targets = study.task.content.targets
    lead = "The outcome was" if len(targets) == 1 else "The outcomes were:"
    rule = f" The rules are in {DEFINITION_FILE}." * bool(study.definition)
    return f"{lead} {' '.join(_outcome(study, one) for one in targets)}{rule}"


def _guarded(guard: Guard) -> list[str]:
    return [*guard.patterns, *guard.families, *(f'rows that mention "{word}"' for word in guard.mentions)]


def _predictors(study: TaskStudy) -> str:
    if not (definition := study.definition):
        return _ask(f"list the predictors, since {_CHANGED}")
    template, cohort = definition.template, definition.cohort
    labels = (definition.library.labels.get(one.label_name) for one in template.targets)
    guards = [template.exclude, cohort.guard, *(label.guard for label in labels if label)]
    hidden = list(dict.fromkeys(word for guard in guards for word in _guarded(guard)))
    given = [
        *[f"events with the codes {_some(template.input.patterns)}"] * bool(template.input.patterns),
        *[f"the scores {listed(template.input.scores)}"] * bool(template.input.scores),
        *[f"files of the kind {listed(template.input.families)}"] * bool(template.input.families),
    ]
    narrower = [*cohort.input.patterns, *cohort.input.families] if cohort.input else []
    return (
        f"The evidence was what was known by T of: {'; '.join(given)}."
        + f" The cohort narrowed it to {_some(narrower)}." * bool(narrower)
        + f" These were hidden: {_some(hidden)}." * bool(hidden)
        + " The outcome can exist before T, so its own sources were hidden too." * template.hidden_fact
    )


def _leaks(study: TaskStudy) -> str:
    if (found := read_checks(study.task)) is None:
        return "No check for leaks is recorded."
    counts = Counter(one.result for one in found.checks)
    passed, failed, unassessed = (counts[result] for result in get_args(Outcome))
    return (
        f"Of {len(found.checks)} automatic checks for leaks, {passed} passed, {failed} failed and "
        f"{unassessed} "
        "could not be assessed or did not apply."
        + "".join(f" The check '{one.check}' failed." for one in found.failures)
        + "".join(
            f" The task departs from '{d.check}', following {d.protocol.rstrip('.')}."
            for d in found.departures
        )
        + f" The times of {len(found.trusted):,} kinds of fact were taken on trust." * bool(found.trusted)
    )


def _size(study: TaskStudy) -> str:
    anchors = study.task.anchors
    drawn = "A sample of the eligible patients was scored." if (anchors["weight"] != 1).any() else ""
    if not drawn and study.definition and study.definition.cohort.select.n == "all":
        drawn = "Every eligible patient on the scored side of the split was scored."
    drawn = drawn or "The task's config set how many patients were scored."
    return drawn + " Agents answered for a sample of them." * (study.sample is not None)


def _split(study: TaskStudy) -> str:
    content, folds = study.task.content, study.task.anchors["fold"].n_unique()
    text = (
        f"The split was by person: {undated(content.split)}."
        if content.split
        else "The task has no split of its own."
    )
    split = study.definition and study.definition.cohort.split
    if split and (split.by or split.since):
        text += " A person's first prediction time decided their side, and any on another side was left out."
    if study.is_cross_fitted:
        text += (
            f" Built-in models predicted each of {folds} folds from the others, and the folds "
            "were scored together."
        )
        has_risks = any(target.kind == "binary" for target in content.targets)
        if has_risks and not (content.split or "").endswith(IN_TURN):
            text += " Each fold's fit was set to the prevalence among all eligible patients."
    return text + " Training was limited to a sample of the other patients." * bool(
        study.task.manifest.training_left_out
    )


def _imbalance(study: TaskStudy) -> str:
    content = study.task.content
    is_weighted = any(np.ptp(one.question.pool_weight) for one in study.everyone_scored)
    if not is_weighted:
        return "The scored patients were not weighted."
    who = "scored patients were" if study.task.anchors["weight"].n_unique() > 1 else "agents' sample was"
    kind = next((one.kind for one in content.targets if one.name == content.balanced_on), None)
    text = f"The {who} drawn to balance {content.balanced_on}, and" if kind else f"The {who}"
    text += " weighted by the inverse of the chance of being drawn."
    if kind == "ordinal":
        text += (
            f" Where all who were scored had been balanced, {content.balanced_on} was scored "
            "with equal classes."
        )
    has_agent = any(one.side.intelligence.kind == "agent" for one in study.everyone_scored)
    if any(is_rescaled(one.side, one.question) for one in study.everyone_scored):
        text += (
            " Agents were told the sample's rate, so their risks were rescaled to the "
            "population's by Bayes' rule."
        )
    elif kind == "binary" and has_agent and content.probabilities_for == "pool":
        text += " Agents were told the population's rate, and their risks were not rescaled."
    return text


def _groups(study: TaskStudy) -> str:
    names = dict.fromkeys(name for one in study.everyone_scored for name in study.divisions_for(one.question))
    if not names:
        return "No subgroup was large enough to be reported."
    return f"Performance was estimated within each group of {listed(list(names))}, with no test between them."


def _terms(dataset: str, policy: DatasetPolicy) -> str:
    return (
        f"Access to {dataset} is {policy.access}"
        + (f", under the licence {policy.license.id}" if policy.license else "")
        + f" ({', '.join(policy.sources)})" * bool(policy.sources)
        + "."
    )


def _model(one: Entrant) -> str:
    about = one.runner.model.recipe.metadata.description.strip() if one.runner else ""
    about = about or _ask(
        "describe it, since it is an outside predictor or its recipe is no longer as it ran"
    )
    fits = [fit for own in one.fits.values() for fit in own]
    summaries = list(
        dict.fromkeys(feature.summary.replace("_", " ") for fit in fits for feature in fit.features)
    )
    turns = dict.fromkeys(
        flag
        for study in one.studies
        for own in study.everyone_scored
        if own.side.label == one.side.label
        for flag in own.left_out
    )
    return (
        f"{one.side.label}: {about}"
        + "".join(f" It was fitted with {words}, and predicted those left out." for words in turns)
        + f" Its features were summaries of each code up to T ({', '.join(summaries)})." * bool(summaries)
        + " It was tuned and calibrated on persons set aside from training."
        * bool(fits and all(f.n_tuning for f in fits))
        + " In this arm it could also use what encoders measured in the files." * bool(one.side.arm)
    )


def _agent(one: Entrant) -> str:
    settings = (
        f"had these settings: {one.settings}."
        if one.settings
        else f"ran. {_ask('give its settings, which this run did not record')}"
    )
    most = max(len(one.side.finished(study.task)) for study in one.studies)
    return (
        f"{one.side.label} {settings} It saw one patient at a time, "
        + ("once" if most == 1 else f"in up to {most} repetitions")
        + f", on {one.days}."
        + (f" The provider reported the model as {listed(one.served)}." if one.served else "")
        + " It called no language model." * (not one.calls_llm)
        + f" It could call the encoders {_some(one.encoders)}." * bool(one.encoders)
    )


def _computing(one: Entrant) -> str:
    minutes, sent, written, cost = one.use().values()
    tokens = f", {sent:,} input and {written or 0:,} output tokens" if sent else ""
    return f"{one.side.label} took {minutes} minutes in all{tokens}." + f" The cost was {cost}." * bool(cost)


def _analysis(studies: Sequence[TaskStudy]) -> Iterator[str]:
    scored = [one for study in studies for one in study.everyone_scored]
    metrics = dict.fromkeys(one.question.target.metric for one in scored)
    kinds = {one.question.target.kind for one in scored}
    yield (
        f"Performance was measured by {listed([_METRICS.get(name, metric_name(name)) for name in metrics])}. "
        "Intervals are at 95% and take the person as the unit, so they allow for several predictions of one "
        "patient. They are those of the fitted models, and leave out how these would vary with "
        "other training data."
        + " The AUC has Newcombe's interval, widened where a jackknife over persons calls for it."
        * ("auc" in metrics)
        + " Scores were averaged over repetitions." * any(one.row.reps > 1 for one in scored)
    )
    if any(one.has_risks for one in scored):
        yield (
            "Calibration was assessed by the ratio of observed to expected events, by the intercept "
            "and slope of a logistic fit on the predicted log-odds, and by a restricted cubic "
            "spline of them with three to five knots, all with sandwich variances clustered by "
            "person. We also give the Brier score, and net benefit against treating all and none."
        )
    if "time_to_event" in kinds:
        yield (
            "Censoring was handled by inverse probability weights from its Kaplan-Meier curve, "
            "which assumes that it is unrelated to risk. A competing event was not treated as censoring."
        )
    if kinds & {"number", "ordinal"}:
        yield (
            "For numbers and ordered classes we give the mean error, and the slope of observed on predicted."
        )
    if len({one.side.label for one in scored}) > 1:
        yield (
            "Two sides were compared on the patients that both answered, by a t test on the "
            "jackknife variance of their paired difference, with Holm's correction for the number of targets."
        )


def _output(studies: Sequence[TaskStudy]) -> Iterator[str]:
    scored = [one for study in studies for one in study.everyone_scored]
    forms = {
        "binary": "a probability for an outcome of yes or no",
        "time_to_event": "the probability of an event by its horizon",
        "ordinal": "a value on the scale of ordered classes",
        "number": "a value in the unit of a numeric outcome",
    }
    kinds = dict.fromkeys(one.question.target.kind for one in scored)
    ranked = sorted({one.side.label for one in scored if one.risks and not one.has_risks})
    yield (
        f"A prediction was {listed([forms[kind] for kind in kinds], 'or')}."
        + f" {listed(ranked)} gave no probability, and was scored by ranks alone." * bool(ranked)
        + " An agent's answer was read from what it submitted; its other text was not scored."
        * any(one.side.intelligence.kind == "agent" for one in scored)
        + " Thresholds of risk were round numbers or near quartiles, and none was chosen by its performance."
        * any(one.has_risks for one in scored)
        + " The threshold of an alarm was set beforehand, on the patients who could be learned from."
        * any(bool(one.question.target.alarms) for one in scored)
    )


def draft_methods(
    studies: Sequence[TaskStudy], entrants: Sequence[Entrant], cleared: Cleared
) -> dict[Passage, list[str]]:
    """The paragraphs of each passage that applies. Brackets mark what only the authors know."""

    def each(sentence: Callable[[TaskStudy], str]) -> list[str]:
        """Tasks of which the same is true share a paragraph."""
        tasks: dict[str, list[str]] = {}
        for study in studies:
            tasks.setdefault(sentence(study), []).append(study.task.name)
        return [f"For {listed(names)}: " * (len(tasks) > 1) + text for text, names in tasks.items()]

    models, agents = ([one for one in entrants if one.is_agent == wanted] for wanted in (False, True))
    targets = list(dict.fromkeys(target.replace("_", " ") for study in studies for target in study.scored))
    datasets = list(dict.fromkeys(study.task.content.dataset for study in studies))
    is_developed = any(one.runner for one in models)
    what = ["prediction models"] * bool(models) + ["large language model agents"] * any(
        one.calls_llm for one in agents
    )
    least = studies[0].least
    policies = [(study.task.content.dataset, study.task.content.policy) for study in studies]
    policies += [(one.dataset, one.policy) for key, one in cleared.trained_on if key not in cleared.barred]
    passages: dict[Passage, list[str]] = {
        "Title": [
            f"Predicting {listed(targets, most=3)} in {listed(datasets, most=3)}: "
            f"{'development and evaluation' if is_developed else 'an evaluation'} of "
            f"{listed(what) or 'agents'}"
        ]
        * bool(targets),
        "Main findings": Conclusions(cleared.analysis).sentences if cleared.is_whole else [],
        "Source of data": [
            *each(_source),
            *_learned_elsewhere(cleared),
            _ask("give the setting, the period and why these data suit the question"),
        ],
        "Participants": each(_participants),
        "Data preparation": each(_preparation),
        "Outcomes": [
            *each(_outcomes),
            "Outcomes came from the records, and were fixed before any side was run.",
        ],
        "Predictors": each(_predictors),
        "Guarding against leaks": each(_leaks),
        "Sample size": [*each(_size), _ask("give any calculation that was made beforehand")],
        "Missing data": [
            "A patient whose outcome was unknown or in doubt was left out, and never counted as "
            "free of it. The evidence held only what was recorded, so a missing value reached each "
            "side as absent. A patient for whom a side gave no valid answer stayed in its score, at chance."
        ],
        "Splits": each(_split),
        "Models": list(map(_model, models)),
        "Language-model agents": list(map(_agent, agents)),
        "Class imbalance": [
            *each(_imbalance),
            "The scorer did not recalibrate any prediction to the outcomes.",
        ],
        "Model output": list(_output(studies)) if entrants else [],
        "Statistical analysis": list(_analysis(studies)) if entrants else [],
        "Subgroups and sites": each(_groups),
        "Computing": list(map(_computing, entrants)),
        "Data and code": [
            *dict.fromkeys(_terms(*one) for one in policies),
            f"The analysis was made with MedOmni {__version__}. The builds were "
            + listed(
                [
                    f"{s.task.name} {s.task.content.version} ({s.task.manifest.content_hash[:12]})"
                    for s in studies
                ]
            )
            + ". "
            + _ask("say where your configs and fitted models can be had"),
        ],
        "Small counts": [
            f"No count from 1 to {least - 1} patients is given. Steps, subgroups and thresholds "
            "were joined where "
            "such a count would have followed by subtraction."
        ],
    }
    return {title: paragraphs for title, paragraphs in passages.items() if paragraphs}
