"""Arranges the results of many sites by dataset, task and intelligence, and ranks what can be compared."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from medomni.bench.scoring.metrics import AUC
from medomni.bench.scoring.pages import side_label
from medomni.bench.scoring.results import Aggregate, ResultRow
from medomni.core.contracts.published import PublishedResults

MEDS_TASKS, LONE_TASKS = "Tasks on MEDS labels", "Tasks outside a set"


@dataclass(frozen=True)
class Entry:
    """One site's result for one target and intelligence."""

    board: str
    set_hash: str | None
    is_dummy: bool
    dataset: str
    task: str
    target: str | None
    metric: str
    etl: str | None
    edition: str | None
    labels: str  # Equal for results on the same patients and answers.
    is_comparable: bool  # False where the labels are not known.
    intelligence: str
    value: float | None
    ci_low: float | None
    ci_high: float | None
    skill: float | None
    timestamp: datetime
    site: str
    is_rung: bool = False  # It saw part of the evidence, so it is not ranked.
    flags: tuple[str, ...] = ()
    reason: str | None = None


@dataclass(frozen=True)
class Row:
    """One target, on one set of patients and answers."""

    about: Entry
    cells: Mapping[
        str, Sequence[Entry]
    ]  # By intelligence; the newest score comes first, and is the one ranked.
    ranks: Mapping[str, int]


@dataclass(frozen=True)
class Board:
    """The results of one set hash. Dummy data has a board of its own."""

    about: Entry
    intelligences: Sequence[str]
    rows: Sequence[Row]
    contenders: Sequence[str]  # Those that are ranked on any row.
    shared: int  # The number of rows that all contenders have a score on.
    mean_ranks: Mapping[str, float]  # Over those rows.

    def place(self, name: str) -> int:
        return 1 + sum(mean < self.mean_ranks[name] for mean in self.mean_ranks.values())

    def record(self, one: str, other: str) -> tuple[int, int]:
        """On how many rows `one` is ahead of `other`, and how many the two share."""
        both = [row.ranks for row in self.rows if one in row.ranks and other in row.ranks]
        return sum(ranks[one] < ranks[other] for ranks in both), len(both)

    @property
    def never_run(self) -> dict[str, list[str]]:
        """By dataset, the portable tasks that have results only on other datasets."""
        if self.about.board != MEDS_TASKS:
            return {}
        done = {(row.about.dataset.casefold(), row.about.task) for row in self.rows}
        datasets = {row.about.dataset.casefold(): row.about.dataset for row in self.rows}
        tasks = sorted({task for _, task in done})
        missing = {
            name: [task for task in tasks if (key, task) not in done] for key, name in datasets.items()
        }
        return {name: own for name, own in missing.items() if own}


def entries_of(aggregate: Aggregate) -> list[Entry]:
    return [*map(_packed_entry, aggregate.rows), *published_entries(aggregate)]


def _site(file: str) -> str:
    path = Path(file).resolve()
    return path.parent.name if path.stem in ("published", "result", "results") else path.stem


def _packed_entry(row: ResultRow) -> Entry:
    value = row.roc_auc_score
    return Entry(
        board=MEDS_TASKS,
        set_hash=None,
        is_dummy=False,
        dataset=row.dataset,
        task=row.task,
        target=None,
        metric="auc",
        etl=row.etl,
        edition=row.dataset_version,
        labels=row.labels_hash,
        is_comparable=row.has_known_labels,
        intelligence=row.model,
        value=value,
        ci_low=row.ci_low,
        ci_high=row.ci_high,
        skill=None if value is None else AUC.skill(value, 0.5),
        timestamp=row.timestamp,
        site=_site(row.file),
        reason="no AUC" if value is None else None,
    )


def published_entries(aggregate: Aggregate) -> list[Entry]:
    """Names and config hashes are told apart across all bundles, since no one site can know of the others."""
    fingerprints: dict[str, set[str]] = defaultdict(set)
    configs: dict[tuple[str | None, ...], set[str | None]] = defaultdict(set)
    for bundle in aggregate.bundles.values():
        for score in bundle.scores:
            fingerprints[score.name].add(score.fingerprint)
            if score.value is not None:
                configs[score.task, score.arm, score.arm_variant].add(score.config_hash)

    def entries(file: str, bundle: PublishedResults) -> Iterator[Entry]:
        tasks, site = {task.task: task for task in bundle.tasks}, _site(file)
        for score in bundle.scores:
            task, name, flags = tasks[score.task], score.name, list(score.flags)
            if len(fingerprints[name]) > 1:
                name += f"#{score.fingerprint[:8]}"
            if score.value is not None:
                if len(configs[score.task, score.arm, score.arm_variant]) > 1:
                    flags.append(f"config differs: {str(score.config_hash)[:13]}")
                if score.failed != (0, 0):
                    flags.append("has failures")
            yield Entry(
                board=bundle.task_set or LONE_TASKS,
                set_hash=bundle.task_set_hash,
                is_dummy=task.edition == "dummy",
                labels=task.content_hash,
                is_comparable=True,
                intelligence=side_label(name, score.arm, score.arm_variant),
                timestamp=bundle.published_at,
                site=site,
                is_rung=score.arm_variant is not None,
                flags=tuple(flags),
                **task.model_dump(include={"dataset", "task", "etl", "edition"}),
                **score.model_dump(
                    include={"target", "metric", "value", "ci_low", "ci_high", "skill", "reason"}
                ),
            )

    return [entry for file, bundle in aggregate.bundles.items() for entry in entries(file, bundle)]


def boards_of(entries: Iterable[Entry]) -> list[Board]:
    groups: dict[tuple[bool, str], dict[tuple[str, ...], list[Entry]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for entry in entries:
        row = (
            entry.dataset.casefold(),
            entry.task,
            entry.target or "",
            entry.metric,
            entry.labels,
            entry.etl or "",
        )
        groups[entry.is_dummy, entry.set_hash or entry.board][row].append(entry)
    boards = [_board([_row(rows[key]) for key in sorted(rows)]) for rows in groups.values()]
    return sorted(
        boards, key=lambda board: (board.about.is_dummy, not board.about.set_hash, board.about.board)
    )


def _row(entries: Sequence[Entry]) -> Row:
    cells: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.value is not None, entry.timestamp), reverse=True):
        earlier = cells[entry.intelligence]
        # A site that publishes again repeats its scores.
        if not earlier or (entry.value is not None and all(_differs(entry, one) for one in earlier)):
            earlier.append(entry)
    skills = {
        name: newest.skill
        for name, (newest, *_) in cells.items()
        if newest.skill is not None and newest.is_comparable and not newest.is_rung
    }
    ranks = {name: 1 + sum(other > skill for other in skills.values()) for name, skill in skills.items()}
    return Row(entries[0], dict(cells), ranks)


def _differs(one: Entry, other: Entry) -> bool:
    return replace(one, timestamp=other.timestamp, site=other.site) != other


def _board(rows: Sequence[Row]) -> Board:
    contenders = sorted({name for row in rows for name in row.ranks})
    shared = [row.ranks for row in rows if len(row.ranks) == len(contenders) > 1]
    means = {
        name: statistics.fmean(_midrank(ranks, name) for ranks in shared) for name in contenders if shared
    }
    contenders.sort(key=lambda name: means.get(name, 0))
    others = sorted({name for row in rows for name in row.cells}.difference(contenders))
    return Board(rows[0].about, [*contenders, *others], rows, contenders, len(shared), means)


def _midrank(ranks: Mapping[str, int], name: str) -> float:
    """Those that tie share the places that they take up."""
    return ranks[name] + (sum(rank == ranks[name] for rank in ranks.values()) - 1) / 2
