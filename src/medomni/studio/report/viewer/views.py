"""The viewer's pages. A function's parameters are its page's query."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any
from urllib.parse import urlencode

import polars as pl
from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, Response

from medomni.bench.scoring.tables import dollars
from medomni.bench.scoring.targets import Question
from medomni.core.built import read_references
from medomni.core.display import csv_text
from medomni.core.errors import MedOmniError
from medomni.studio.report import private_figures
from medomni.studio.report.analysis import NOTHING_RUN
from medomni.studio.report.pages import TEMPLATES, render
from medomni.studio.report.private_figures import figures_of
from medomni.studio.report.score_table import by_target, label_of, private_table
from medomni.studio.report.viewer import evidence, transcripts
from medomni.studio.report.viewer.attempts import INFRASTRUCTURE
from medomni.studio.report.viewer.store import Snapshot, Store

PAGE_ROWS, PAGE_FILES = 100, 4
ANY_FAILURE = "any failure"
router = APIRouter()


def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


def _snapshot(request: Request) -> Snapshot:
    return _store(request).current()


Current = Annotated[Snapshot, Depends(_snapshot)]


def show(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    """Links are relative, so each keeps the token that is in the path."""

    def link(page: str, /, **query: object) -> str:
        return (
            f"{page}?{urlencode({name: value for name, value in query.items() if value not in (None, '')})}"
        )

    def here(**changes: object) -> str:
        return link("", **{**request.query_params, **changes})

    page = render(TEMPLATES / template, link=link, here=here, dollars=dollars, **values)
    return HTMLResponse(page.encode(errors="replace"), status)  # JSON can hold half a surrogate pair.


@dataclass(frozen=True)
class Page:
    rows: list[dict[str, Any]]
    number: int
    has_next: bool
    total: int | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, number: int, size: int = PAGE_ROWS) -> "Page":
        last = max(math.ceil(len(frame) / size), 1)
        number = min(max(number, 1), last)
        return cls(frame.slice((number - 1) * size, size).to_dicts(), number, number < last, len(frame))


def _failing(frame: pl.DataFrame, failure: str) -> pl.DataFrame:
    wanted = pl.col("failed") if failure == ANY_FAILURE else pl.col("failure") == failure
    return frame.filter(wanted) if failure else frame


def _failures(frame: pl.DataFrame) -> list[str]:
    return [ANY_FAILURE, *frame["failure"].drop_nulls().unique().sort()]


def _chosen(wanted: object, known: Iterable[Any]) -> Any:
    options = list(known)
    return wanted if wanted in options else next(iter(options), None)


@router.get("/")
def scores(request: Request, now: Current) -> Response:
    tables = [
        (one, private_table(one, one.scores.rows), figures_of(one).overall(one.scores.summaries))
        for one in now.analyses
    ]
    return show(request, "scores.html", tables=tables, problems=now.problems or [NOTHING_RUN] * (not tables))


def _patients(now: Snapshot, question: Question, side: str, rep: int) -> pl.DataFrame:
    """Failures first, then the largest error."""
    task = question.task
    atoms = [(atom.atom, atom.subject) for atom in task.content.atoms]
    patients = pl.DataFrame(atoms, schema=["atom", "subject"], orient="row").with_columns(
        answer=question.answers.plain_answers[task.sample]
    )
    results = now.results(pl.col("task") == task.name, pl.col("side") == side, pl.col("rep") == rep)
    joined = patients.join(_with_predictions(now, results, question.target.name), on="atom")
    return joined.with_columns(miss=(pl.col("prediction") - pl.col("answer")).abs()).sort(
        "miss", "atom", descending=[True, False]
    )


def _with_predictions(now: Snapshot, attempts: pl.DataFrame, target: str) -> pl.DataFrame:
    values = now.predictions.filter(pl.col("target") == target).select("run_id", prediction="value")
    return attempts.join(values, on="run_id", how="left", maintain_order="left")


@router.get("/target")
def target_page(
    request: Request,
    now: Current,
    task: str,
    target: str | None = None,
    side: str = "",
    rep: int = 1,
    failure: str = "",
    page: int = 1,
    csv: bool = False,
) -> Response:
    analysis, question = now.question(task, target, pl.col("side") == side)
    target = question.target.name
    (rows,) = by_target(
        row for row in analysis.scores.rows if (row.task, row.target) == (task, target)
    ).values()
    sides = [label for label in map(label_of, rows) if task in analysis.sides[label].repetitions]
    if not sides:
        raise MedOmniError(
            f"Nothing has run on {task} as it is built now. Run `medomni bench run --task {task}`."
        )
    side = _chosen(side, sides)
    reps = [one.rep for one in analysis.sides[side].repetitions[task]]
    patients = _patients(now, question, side, rep := _chosen(rep, reps))
    shown = _failing(patients, failure)
    if csv:
        columns = ("atom", "subject", "side", "rep", "answer", "prediction", "failure", "error", "run_id")
        text = csv_text(shown.select(columns).to_dicts())
        return Response(
            text, media_type="text/csv", headers={"Content-Disposition": "attachment; filename=patients.csv"}
        )
    figures = figures_of(analysis)
    return show(
        request,
        "target.html",
        question=question,
        table=private_table(analysis, rows),
        figures=[*private_figures.curves(figures, analysis, question, rows), *figures.ladder(rows)],
        choices={"side": (side, sides), "rep": (rep, reps), "failure": (failure, _failures(patients))},
        patients=Page.of(shown, page),
    )


def _neighbours(patients: pl.DataFrame, atom: str) -> dict[str, dict[str, Any]]:
    """In the list of patients by error."""
    if (place := patients["atom"].index_of(atom)) is None:
        return {}
    places = {"Previous patient": place - 1, "Next patient": place + 1}
    return {name: patients.row(one, named=True) for name, one in places.items() if 0 <= one < len(patients)}


@router.get("/patient")
def patient_page(
    request: Request,
    now: Current,
    task: str,
    atom: str,
    target: str | None = None,
    a: str = "",
    b: str = "",
    events: str = "",
    page: int = 1,
    files: int = 1,
) -> Response:
    """What the viewer shows of one patient: the evidence and the attempts.

    `a` and `b` are the run ids of the attempts that stand side by side.
    """
    _, question = now.question(task, target, pl.col("run_id") == a)
    built = question.task
    own = now.attempts.filter(task=task, content_hash=built.manifest.content_hash, atom=atom).sort(
        "side", "rep", "finished_at"
    )
    if own.is_empty():
        raise MedOmniError(f"Nothing has run on {atom!r} in {task} as it is built now.")
    place = next(place for place, one in enumerate(built.content.atoms) if one.atom == atom)
    attempts = {one["run_id"]: one for one in _with_predictions(now, own, question.target.name).to_dicts()}
    first = attempts[_chosen(a, attempts)]
    # By default, the same intelligence under another arm.
    others = sorted(
        (one for one in attempts.values() if one is not first),
        key=lambda one: (
            one["failure"] == INFRASTRUCTURE,
            one["intelligence_name"] != first["intelligence_name"],
            one["side"] == first["side"],
        ),
    )
    pair = [first, *([attempts[_chosen(b, (one["run_id"] for one in others))]] if others else [])]
    # A model is under no arm, and reads the table that every arm without rungs shows.
    arm = min(
        built.manifest.arms,
        key=lambda one: ((one.arm, one.variant) != (first["arm"], first["arm_variant"]), bool(one.variant)),
    )
    data = built.atom_folder(arm, atom) / "environment" / "data"
    # An atom of that name is now another patient's, and a replaced build keeps no evidence.
    table = evidence.read_events(None if built.replaced else data)
    if events:
        text = pl.concat_str("code", "description", "text", separator=" ", ignore_nulls=True)
        table = table.filter(text.str.to_lowercase().str.contains(events.lower(), literal=True))
    listed = Page.of(
        pl.DataFrame([] if built.replaced else read_references(data)).reverse(), files, PAGE_FILES
    )
    return show(
        request,
        "patient.html",
        question=question,
        atom=built.content.atoms[place],
        answer=question.answers.plain_answers[built.sample[place]],
        attempts=list(attempts.values()),
        pair=[(one, transcripts.read_steps(now.transcripts.get(one["run_id"]))) for one in pair],
        arm=arm,
        neighbours=_neighbours(_patients(now, question, first["side"], first["rep"]), atom),
        words=events,
        timeline=evidence.timeline(table),
        events=Page.of(table, page, PAGE_ROWS // 2),
        listed=listed,
        files=[evidence.show_file(now.workspace, data, reference) for reference in listed.rows],
    )


@router.get("/attempts")
def attempts_page(
    request: Request, now: Current, words: str = "", side: str = "", failure: str = "", page: int = 1
) -> Response:
    attempts = _failing(
        now.attempts.filter(pl.col("side") == side) if side else now.attempts, failure
    ).reverse()
    if words:  # The search stops as soon as the page is full, so the total is not known.
        agents, number = attempts.drop_nulls("arm"), min(max(page, 1), len(attempts) + 1)
        matches = (
            (place, match)
            for place, run_id in enumerate(agents["run_id"])
            if (match := transcripts.find(now.transcripts.get(run_id), words))
        )
        found = list(islice(matches, (number - 1) * PAGE_ROWS, number * PAGE_ROWS + 1))
        rows = [agents.row(place, named=True) | {"match": match} for place, match in found[:PAGE_ROWS]]
        shown = Page(rows, number, len(found) > PAGE_ROWS)
    else:
        shown = Page.of(attempts, page)
    choices = {
        "side": (side, now.attempts["side"].unique().sort().to_list()),
        "failure": (failure, _failures(now.attempts)),
    }
    return show(request, "attempts.html", words=words, choices=choices, attempts=shown)


@router.get("/live")
def live_page(request: Request, state: str = "") -> Response:
    if state == _store(request).state():
        return Response(status_code=204)
    now, lost = _snapshot(request), pl.col("failure").eq_missing(INFRASTRUCTURE)
    progress = now.attempts.group_by("side", "task", "content_hash", "rep").agg(
        done=pl.col("atom").filter(~lost).n_unique(),
        failed=pl.col("failed").sum(),
        lost=lost.sum(),
        cost=pl.when(pl.col("api_cost").filter(~lost).is_not_null().all()).then(pl.col("api_cost").sum()),
        last=pl.col("finished_at").max(),
    )
    return show(
        request,
        "live.html",
        state=now.state,
        sizes={
            (task.name, task.manifest.content_hash): len(task.sample)
            for analysis in now.analyses
            for task in analysis.tasks
        },
        progress=progress.sort("last", descending=True).head(15).to_dicts(),
        latest=now.attempts.tail(20).reverse().to_dicts(),
    )
