"""What is recorded of each side: an agent's settings and use, and a model's recipe and fit."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from pydantic import JsonValue

from medomni.bench.agents.config import STORED_CONFIG
from medomni.bench.ledger import run_folder
from medomni.bench.models.runner import ModelRunner
from medomni.bench.models.store import FILE_NAMES
from medomni.bench.scoring.sides import Side
from medomni.bench.scoring.tables import dollars
from medomni.bench.stored import StoredRuns
from medomni.core.contracts.agent import AgentConfig
from medomni.core.contracts.reading import read_json
from medomni.core.contracts.records import TABLES_ONLY
from medomni.core.contracts.saved_model import SavedModel
from medomni.core.errors import MedOmniError
from medomni.core.text import listed
from medomni.studio.report.paper.exhibits import Cell, Exhibit, PaperTable
from medomni.studio.report.paper.study import TaskStudy

_OF_PROMPT = ("format", "examples", "samples", "evidence_chars")
_OF_OTHERS = ("max_turns", "environment")


def _parameters(parameters: dict[str, JsonValue], within: str = "") -> Iterator[str]:
    """Only numbers, truth values and words such as `high` are repeated."""
    for name, value in parameters.items():
        if isinstance(value, dict):
            yield from _parameters(value, f"{within}{name}.")
        else:
            is_plain = isinstance(value, int | float) or re.fullmatch("[a-z]{1,10}", str(value))
            yield f"{within}{name}: {value if is_plain else 'set'}"


@dataclass(frozen=True)
class Entrant:
    """A side, with the tasks on which the paper scores it."""

    side: Side
    studies: Sequence[TaskStudy]
    stored: StoredRuns

    @classmethod
    def all_of(cls, studies: Sequence[TaskStudy], stored: StoredRuns) -> list["Entrant"]:
        found: dict[str, list[TaskStudy]] = {}
        for study in studies:
            for label in {one.side.label for one in study.everyone_scored}:
                found.setdefault(label, []).append(study)
        return [cls(studies[0].analysis.sides[label], found[label], stored) for label in sorted(found)]

    @property
    def is_agent(self) -> bool:
        return self.side.intelligence.kind == "agent"

    @cached_property
    def settings(self) -> str | None:
        """As the run kept them, without an address, a path or free text."""
        path = run_folder(self.studies[0].workspace, self.side.intelligence) / STORED_CONFIG
        with suppress(MedOmniError, FileNotFoundError):  # An earlier release or a plug-in ran it.
            config = read_json(path, AgentConfig)
            own = config.settings
            names = {"scaffold", "api", "token_limit", "pictures"}
            names.update(_OF_PROMPT if own.scaffold == "prompt" else _OF_OTHERS)
            facts = {
                "model": config.model,
                "route": config.route,
                **own.model_dump(mode="json", include=names),
            }
            facts |= {"own system prompt": bool(own.system), "own template": bool(own.template)}
            facts["can ask a fitted model"] = bool(own.baseline)
            given = [f"{name}: {value}" for name, value in facts.items() if value]
            return "; ".join([*given, *_parameters(own.parameters)])
        return None

    @cached_property
    def attempts(self) -> pl.DataFrame:
        """An agent's, also those that were made again."""
        return self.stored.attempts.filter(
            pl.col("intelligence_fingerprint") == self.side.intelligence.fingerprint,
            pl.col("intelligence_name") == self.side.intelligence.name,
            pl.col("arm").eq_missing(self.side.arm),
            pl.col("arm_variant").eq_missing(self.side.variant),
            pl.col("content_hash").is_in([study.task.manifest.content_hash for study in self.studies]),
        )

    @property
    def served(self) -> list[str]:
        return self.attempts["model_served"].drop_nulls().unique().sort().to_list()

    @property
    def calls_llm(self) -> bool:
        return self.is_agent and bool(self.served or self.attempts["turns"].sum())

    @property
    def days(self) -> str:
        ends = self.attempts["finished_at"].dt.date()
        return " to ".join(dict.fromkeys([str(ends.min()), str(ends.max())]))

    @property
    def encoders(self) -> list[str]:
        return self.attempts["encoders_served"].explode().drop_nulls().unique().sort().to_list()

    @cached_property
    def runner(self) -> ModelRunner | None:
        """Of a model whose recipe is still the one that ran."""
        if self.is_agent:
            return None
        return ModelRunner.of_side(self.studies[0].workspace, self.side.intelligence)

    @cached_property
    def fits(self) -> dict[tuple[str, str], list[SavedModel]]:
        """By task and target: the fits that made its first repetition, one for each fold."""
        fits = {}
        for study in self.studies if self.runner and self.runner.is_built_in else ():
            assert self.runner
            first = self.side.finished(study.task)[0]
            folder = (
                self.runner.folder(study.task, measured=TABLES_ONLY not in first.flags) / f"rep-{first.rep}"
            )
            for target in study.scored:
                paths = sorted((folder / target).glob(f"fold-*/{FILE_NAMES[SavedModel]}"))
                paths = paths or list((folder / target).glob(f"train/{FILE_NAMES[SavedModel]}"))
                with suppress(MedOmniError):  # No score rests on these files.
                    fits[study.task.name, target] = [read_json(path, SavedModel) for path in paths]
        return {key: own for key, own in fits.items() if own}

    def use(self) -> dict[str, Cell]:
        hashes = {study.task.manifest.content_hash for study in self.studies}
        seconds = float(self.attempts["seconds"].sum()) + sum(
            batch.seconds
            for batch in self.stored.batches.values()
            if (batch.intelligence, batch.arm) == (self.side.intelligence, self.side.arm)
            and batch.content_hash in hashes
        )
        costs = [one.api_cost for study in self.studies for one in self.side.finished(study.task)]
        cost = "unknown" if None in costs else dollars(sum(filter(None, costs)))
        return {
            "Minutes, summed": f"{seconds / 60:,.1f}",
            "Tokens in": int(self.attempts["input_tokens"].sum()) or None,
            "Tokens out": int(self.attempts["output_tokens"].sum()) or None,
            "Cost": cost if self.calls_llm else None,
        }


def _span(values: Sequence[float]) -> str:
    return " to ".join(
        dict.fromkeys(f"{end:,g}" if end == int(end) else f"{end:.3g}" for end in (min(values), max(values)))
    )


def side_tables(entrants: Sequence[Entrant]) -> Iterator[Exhibit]:
    rows: list[dict[str, Cell]] = [
        {
            "Side": one.side.label,
            "Kind": one.side.intelligence.kind,
            "Settings": (one.settings or "not recorded") if one.is_agent else None,
            "Model served": listed(one.served) or None,
            "Run on": one.days if one.is_agent else None,
            **one.use(),
            "Fingerprint": one.side.intelligence.fingerprint[-12:],
        }
        for one in entrants
    ]
    note = (
        "A fingerprint is the end of a hash of the side's config. Time, tokens and cost cover "
        "every repetition."
    )
    if rows:
        yield PaperTable("sides", "sides", "The agents and models", rows, [note])
    rows = [
        {
            "Side": one.side.label,
            "Target": f"{task}: {target}",
            "Fits": len(fits),
            "Features": _span([len(fit.features) for fit in fits]),
            "Chosen by tuning": "; ".join(
                f"{name} {_span([fit.settings[name] for fit in fits if name in fit.settings])}"
                for name in fits[0].settings
            ),
        }
        for one in entrants
        for (task, target), fits in one.fits.items()
    ]
    if rows:
        note = "With folds there is a fit for each, and the range over them is given."
        yield PaperTable("fits", "sides", "The fitted models", rows, [note], "Side")
