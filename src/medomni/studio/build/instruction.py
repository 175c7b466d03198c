"""The words that an agent is given. The summary is made from the evidence alone, so it can add no fact."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from medomni.core.age import AGE
from medomni.core.contracts.built_task import SUBMISSION_PATH, TaskContent
from medomni.core.targets import kind_of
from medomni.core.timeline.series import HOUR
from medomni.studio.build.cohorts.pool import Patients
from medomni.studio.contracts.concepts import CONCEPT_PREFIX, Concept
from medomni.studio.contracts.template import AgentBlock

_KINDS_LISTED = 8
_AGES, _SEX = [AGE, f"{CONCEPT_PREFIX}age"], f"^GENDER//|^{CONCEPT_PREFIX}(fe)?male$"

_DATA = """\
## Data

`/workspace/data/events.csv` holds the record, oldest first, in the columns `hours`, `code`, `description`,
`value`, `unit` and `text`. `hours` is when a fact became known, counted from now: -24 is a day ago, and a
lasting fact has none. Some kinds of fact are withheld from every patient, so an absence need not mean a no.
"""
_FILES = """
`/workspace/data/references.jsonl` lists this patient's recordings and images, with family and hours.
In an EDF file the digital minimum marks a gap. Dates inside the files are not real.
"""


def _span(microseconds: int) -> str:
    hours = microseconds / HOUR
    if hours < 72:
        return f"{hours:.1f} hours"
    return f"{hours / 24:.0f} days" if hours < 24 * 730 else f"{hours / 24 / 365.25:.1f} years"


def _record_sentence(earliest: int, kinds: list[str], counts: list[int], total: int) -> str:
    listed = ", ".join(f"{kind} ({count:,})" for kind, count in zip(kinds, counts, strict=True))
    return f"The record has {total:,} events over the last {_span(-earliest)}, chiefly {listed}."


def summarise(events: pl.DataFrame, anchors: int) -> list[str]:
    """For each anchor, a few sentences on the patient and the record. `events` are in the order shown."""
    code, count = pl.col("code"), pl.col("count")
    ages = dict(events.filter(code.is_in(_AGES)).select("anchor", "value").drop_nulls().iter_rows())
    sexes = events.filter(code.str.contains(_SEX)).unique("anchor", keep="first")
    sex = dict(sexes.select("anchor", code.str.splitn("//", 2).struct[1]).iter_rows())
    kinds = (
        events.drop_nulls("offset")
        .group_by("anchor", kind=code.str.strip_prefix(CONCEPT_PREFIX).str.splitn("//", 2).struct[0])
        .agg(pl.col("offset").min(), count=pl.len())
        .sort("count", "kind", descending=[True, False])
        .group_by("anchor")
        .agg(pl.col("offset").min(), pl.col("kind", "count").head(_KINDS_LISTED), total=count.sum())
    )
    records = {anchor: _record_sentence(*facts) for anchor, *facts in kinds.iter_rows()}
    return [
        (f"Age {ages[anchor]:g}. " if anchor in ages else "")
        + (f"Sex {sex[anchor]}. " if anchor in sex else "")
        + records.get(anchor, "The record has no timed events.")
        for anchor in range(anchors)
    ]


def list_reference_ranges(codes: Iterable[str], vocabulary: Mapping[str, Concept]) -> str:
    """The instruction's list of reference ranges, for the concepts among the codes that are shown."""
    shown, lines = set(codes), []
    for name, concept in vocabulary.items():
        if concept.reference and CONCEPT_PREFIX + name in shown:
            limits = " to ".join(f"{limit:g}" for limit in dict.fromkeys(concept.reference))
            lines.append(f"- {concept.description}: {limits} {concept.unit or ''}".rstrip())
    return "\n".join(["\n\nReference ranges of healthy adults:\n", *lines]) if lines else ""


def list_files(families: Sequence[str]) -> str:
    counts = ", ".join(f"{family} ({n})" for family, n in sorted(Counter(families).items()))
    return f" Files: {counts}." if families else ""


def describe_targets(content: TaskContent, known: Patients) -> dict[str, str]:
    """The line that asks for each target, with its rate among the `known` patients."""
    told = (one.model_copy(update={"pool_counts": known.class_counts(one)}) for one in content.targets)
    return {
        target.name: f"- `{target.name}`: {' '.join(target.question.split())} "
        + kind_of(target).wording(target, balanced=target.name == content.balanced_on)
        for target in told
    }


def write_instruction(
    agent: AgentBlock, summary: str, questions: dict[str, str], *, has_files: bool, arm_text: str
) -> str:
    rows = "".join(f"{name},<number>\n" for name in questions)
    sections = [
        f"# Patient\n\n{summary}\n",
        f"## Task\n\n{agent.statement.strip()}\n\n" + "".join(f"{line}\n" for line in questions.values()),
        agent.instruction.strip() and f"{agent.instruction.strip()}\n",
        _DATA + (_FILES if has_files else ""),
        f"## Answer\n\nWrite `{SUBMISSION_PATH}`, with these rows and no others:\n\n"
        f"```\ntarget,prediction\n{rows}```\n",
        arm_text,
    ]
    return "\n".join(filter(None, sections))
