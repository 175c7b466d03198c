"""Arranges the results of many sites by dataset, task and intelligence, and ranks what can be compared."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

from medomni.bench.scoring.metrics import AUC, find_metric
from medomni.bench.scoring.results import Aggregate, ResultRow
from medomni.bench.scoring.sides import side_label
from medomni.bench.scoring.tables import ranks_of
from medomni.core import plugins
from medomni.core.contracts.published import PublishedResults, PublishedScore
from medomni.core.contracts.records import fingerprint_suffix
from medomni.studio.report.score_table import doubts_of

MEDS_TASKS, LONE_TASKS = "Tasks on MEDS labels", "Tasks outside a set"
_COLUMNS, _MOST_NAMES = 6, 12


@dataclass  # A frozen one takes several times as long to make.
class SiteResult:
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
    on_sample: bool = False  # Of the task's patients, only the agents' sample.
    higher_is_better: bool | None = True  # None for a metric that is not known here.
    has_caveat: bool = False
    split: str | None = None
    remarks: tuple[str, ...] = ()  # Notes that do not bear on its rank.

    @property
    def merit(self) -> float | None:
        """What it is ranked by, the highest first. None if it is not ranked."""
        if self.value is None or self.higher_is_better is None:
            return None
        is_ranked = self.is_comparable and not (self.is_rung or self.has_caveat)
        return (self.value if self.higher_is_better else -self.value) if is_ranked else None


@dataclass(frozen=True)
class BoardRow:
    """One target, on one set of patients and answers."""

    about: SiteResult
    cells: Mapping[str, Sequence[SiteResult]]  # By intelligence. The newest score is first, and is ranked.
    ranks: Mapping[str, int]

    @cached_property
    def ran(self) -> set[str]:
        return {name for name, own in self.cells.items() if own[0].reason != "not run"}

    @property
    def lines(self) -> list[tuple[SiteResult, int | None]]:
        """Each result with its rank, the best first."""
        names = sorted(self.ran, key=lambda name: (self.ranks.get(name, len(self.cells) + 1), name))
        return [
            (entry, None if place else self.ranks.get(name))
            for name in names
            for place, entry in enumerate(self.cells[name])
        ]


@dataclass(frozen=True)
class Board:
    """The results of one set hash. Dummy data has a board of its own."""

    about: SiteResult
    intelligences: Sequence[str]
    rows: Sequence[BoardRow]
    contenders: Sequence[str]  # Those that are ranked on any row.
    shared: int  # The number of rows that all contenders have a score on.
    mean_ranks: Mapping[str, float]  # Over those rows.

    @cached_property
    def places(self) -> dict[str, int]:
        return ranks_of({name: -mean for name, mean in self.mean_ranks.items()})

    @cached_property
    def columns(self) -> Sequence[str]:
        """The intelligences that a page has room to set side by side."""
        return self.intelligences[:_COLUMNS]

    @cached_property
    def _records(self) -> tuple[Counter[tuple[str, str]], Counter[tuple[str, str]]]:
        ahead, both = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for ranks in (row.ranks for row in self.rows):
            for other in ranks.keys() & self.columns:
                both.update((one, other) for one in ranks)
                ahead.update((one, other) for one, rank in ranks.items() if rank < ranks[other])
        return ahead, both

    def record(self, one: str, column: str) -> tuple[int, int]:
        """On how many rows `one` is ahead of `column`, and how many the two share."""
        ahead, both = self._records
        return ahead[one, column], both[one, column]

    def not_run(self, row: BoardRow) -> str:
        return _some(
            (name for name in self.intelligences if name not in row.ran),
            len(self.intelligences) - len(row.ran),
        )

    @property
    def never_run(self) -> dict[str, str]:
        """By dataset, the portable tasks that have results only on other datasets."""
        if self.about.board != MEDS_TASKS:
            return {}
        tasks = sorted({row.about.task for row in self.rows})
        names: dict[str, str] = {}
        done: dict[str, set[str]] = defaultdict(set)
        for about in (row.about for row in self.rows):
            done[names.setdefault(about.dataset.casefold(), about.dataset)].add(about.task)
        return {
            dataset: _some((task for task in tasks if task not in own), len(tasks) - len(own))
            for dataset, own in done.items()
            if len(own) < len(tasks)
        }


def _some(names: Iterable[str], count: int) -> str:
    more = f" and {count - _MOST_NAMES:,} more" if count > _MOST_NAMES else ""
    return ", ".join(islice(names, _MOST_NAMES)) + more


class Leaderboard:
    """Gathered results, arranged once for both the terminal and the page."""

    def __init__(self, aggregate: Aggregate) -> None:
        self._sites = _site_names([*(row.file for row in aggregate.rows), *aggregate.bundles])
        self.aggregate, self.published = aggregate, _published_entries(aggregate, self._sites)

    @cached_property
    def packed(self) -> list[SiteResult]:
        return [_packed_entry(row, self._sites[row.file]) for row in self.aggregate.rows]

    @cached_property
    def published_boards(self) -> list[Board]:
        return _boards(self.published)

    @property
    def boards(self) -> list[Board]:
        return sorted([*_boards(self.packed), *self.published_boards], key=_board_order)


def _site_names(files: Iterable[str]) -> dict[str, str]:
    """By file: its name, or its folder's if it has a usual one, after as many folders as tell it apart."""
    places = {}
    for file in files:
        path = Path(os.path.abspath(file))
        is_usual = path.stem in ("published", "result", "results")
        places[file] = (
            path.parent.parts if is_usual else (*path.parent.parts, path.name.removesuffix(".json"))
        )
    names: dict[tuple[str, ...], str] = {}
    unnamed, depth = set(places.values()), 0
    while unnamed:
        depth += 1
        endings = Counter(place[-depth:] for place in unnamed)
        names |= {place: "/".join(place[-depth:]) for place in unnamed if endings[place[-depth:]] == 1}
        unnamed.difference_update(names)
    return {file: names[place] for file, place in places.items()}


def _packed_entry(row: ResultRow, site: str) -> SiteResult:
    value = row.roc_auc_score
    return SiteResult(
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
        site=site,
        split=row.split,
        remarks=row.remarks,
        flags=row.caveats,
        reason="no AUC" if value is None else None,
        has_caveat=bool(row.caveats),
    )


def _higher_is_better(score: PublishedScore) -> bool | None:
    if score.higher_is_better is None and score.metric in plugins.names("metrics"):
        return find_metric(score.metric).higher_is_better
    return score.higher_is_better


def _published_entries(aggregate: Aggregate, sites: Mapping[str, str]) -> list[SiteResult]:
    """Names and config hashes are told apart across all bundles, since no one site can know of the others."""
    fingerprints: dict[str, set[str]] = defaultdict(set)
    configs: dict[tuple[str | None, ...], set[str | None]] = defaultdict(set)
    for bundle in aggregate.bundles.values():
        contents = {task.task: task.content_hash for task in bundle.tasks}
        for score in bundle.scores:
            fingerprints[score.name].add(score.fingerprint)
            if score.value is not None:
                # A config hash covers the dataset too, so it says something only on the same patients.
                configs[score.task, contents[score.task], score.kind, score.arm, score.arm_variant].add(
                    score.config_hash
                )

    def entries(file: str, bundle: PublishedResults) -> Iterator[SiteResult]:
        tasks, site = {task.task: task for task in bundle.tasks}, sites[file]
        for score in bundle.scores:
            task, name, flags = tasks[score.task], score.name, list(bundle.flags_of(score))
            if len(fingerprints[name]) > 1:
                name += fingerprint_suffix(score.fingerprint)
            if score.value is not None:
                if len(configs[score.task, task.content_hash, score.kind, score.arm, score.arm_variant]) > 1:
                    # The training set is all that a model's hash adds.
                    differing = "config" if score.kind == "agent" else "training set"
                    flags.append(f"{differing} differs: {str(score.config_hash)[:13]}")
                if score.failed != (0, 0):
                    flags.append("has failures")
            yield SiteResult(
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
                dataset=task.dataset,
                task=task.task,
                etl=task.etl,
                edition=task.edition,
                target=score.target,
                metric=score.metric,
                value=score.value,
                ci_low=score.ci_low,
                ci_high=score.ci_high,
                skill=score.skill,
                reason=score.reason,
                on_sample=score.on_sample,
                higher_is_better=_higher_is_better(score),
                has_caveat=bool(doubts_of(score.flags)),
                split=task.split,
            )

    return [entry for file, bundle in aggregate.bundles.items() for entry in entries(file, bundle)]


def _boards(entries: Iterable[SiteResult]) -> list[Board]:
    groups: dict[tuple[bool, str], dict[tuple[str, ...], list[SiteResult]]] = defaultdict(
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
            str(entry.on_sample),
        )
        groups[entry.is_dummy, entry.set_hash or entry.board][row].append(entry)
    boards = [_board([_row(rows[key]) for key in sorted(rows)]) for rows in groups.values()]
    return sorted(boards, key=_board_order)


def _board_order(board: Board) -> tuple[bool, bool, str]:
    return board.about.is_dummy, not board.about.set_hash, board.about.board


def _worth(entry: SiteResult) -> tuple[bool, bool, bool, datetime]:
    return entry.value is not None, not entry.has_caveat, entry.reason != "not run", entry.timestamp


def _row(entries: Sequence[SiteResult]) -> BoardRow:
    cells: dict[str, list[SiteResult]] = defaultdict(list)
    places: dict[tuple[object, ...], int] = {}
    for entry in sorted(entries, key=_worth, reverse=True):
        # A repeated result counts once, and names every site that gave it.
        said, own = (
            (entry.intelligence, entry.value, entry.ci_low, entry.ci_high, entry.flags),
            cells[entry.intelligence],
        )
        if (place := places.get(said)) is not None:
            if entry.reason == own[place].reason and entry.site not in own[place].site.split(", "):
                own[place] = replace(own[place], site=f"{own[place].site}, {entry.site}")
        elif entry.value is not None or not own:
            places[said] = len(own)
            own.append(entry)
    merits = {name: merit for name, own in cells.items() if (merit := own[0].merit) is not None}
    return BoardRow(entries[0], dict(cells), ranks_of(merits))


def _board(rows: Sequence[BoardRow]) -> Board:
    ranked = Counter(name for row in rows for name in row.ranks)
    shared = [row.ranks for row in rows if len(row.ranks) == len(ranked) > 1]
    totals: dict[str, float] = defaultdict(float)
    for ranks in shared:
        ties = Counter(ranks.values())
        for name, rank in ranks.items():
            totals[name] += rank + (ties[rank] - 1) / 2  # Those that tie share the places that they take up.
    means = {name: total / len(shared) for name, total in totals.items()}
    contenders = sorted(ranked, key=lambda name: (means.get(name, 0), -ranked[name], name))
    others = sorted({name for row in rows for name in row.cells}.difference(contenders))
    return Board(rows[0].about, [*contenders, *others], rows, contenders, len(shared), means)
