"""Leaks and look-alikes of shapes that the generator does not draw. Several share an export, to save time."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from medomni.core.loading.values import TimeReader
from medomni.core.ranking import auc
from medomni.studio.build.leaks import quick_model
from medomni.studio.build.leaks.ranks import ranks
from medomni.studio.build.leaks.row_times import as_floats, written_times
from tests.studio.build.leaks.planted import HOUR, Export


def chart(export, code, others, value=None):
    """A table of values that are known at their own time, with other columns that are not read."""
    n, rows = export.name, []
    for stay in export.stays:
        at = export.during(stay, 26)
        x = value() if value else round(export.draw.gauss(5 + stay["died"], 1), 2)
        rows.append({"id": stay["id"], "at": at, "x": x} | others(stay, at))
    export.add(code, rows, {"code": code, "known": n["at"], "value": n["x"]}, times=["at"])


@pytest.mark.parametrize(
    "text",
    [
        "05-MAR-20 14:30",
        "05-MAR-20 02.30.00.000000 PM",
        "5. März 2020 14:30 Uhr",
        "5 de marzo de 2020 14:30",
        "2020年3月5日 14时30分",
        "2020년 3월 5일 14:30",
        "05-03-20 14:30",
        "2020-03-05-14.30.00.000000",
        "Mar  5 2020  2:30PM",
        "202003051430",
    ],
)
def test_a_time_is_found_in_any_spelling(text):
    assert written_times(pl.Series([text]), TimeReader("")) == as_floats(
        pl.Series([datetime(2020, 3, 5, 14, 30)])
    )


def test_a_time_of_entry_is_found_in_a_clock_with_or_without_its_date(tmp_path):
    export = Export(1)

    def in_two_columns(_, at):
        entered = at + export.draw.uniform(0, 4) * HOUR
        return {"day": f"{entered:%d.%m.%Y}", "clock": f"{entered:%H:%M}"}

    chart(export, "SPLIT", in_two_columns)
    chart(export, "CLOCK", lambda *row: {"clock": in_two_columns(*row)["clock"]})
    chart(export, "OWN", lambda _, at: {"clock": f"{at:%H:%M}"})
    chart(export, "EARLIER", lambda _, at: {"clock": f"{at - export.draw.uniform(0, 3) * HOUR:%H:%M}"})
    detail = export.failures(tmp_path)["times in rows"]
    assert [code in detail for code in ("SPLIT", "CLOCK", "OWN", "EARLIER")] == [True, True, False, False]


def test_an_expiry_an_export_and_the_end_of_a_dose_are_no_entry(tmp_path):
    export = Export(2)
    draw = export.draw
    chart(export, "EXPIRES", lambda _, at: {"later": (at + timedelta(days=draw.randrange(100, 900))).date()})
    chart(
        export, "EXPORTED", lambda _, at: {"later": datetime(at.year + at.month // 12, at.month % 12 + 1, 1)}
    )
    chart(export, "CUT", lambda stay, at: {"later": min(at + draw.uniform(2, 120) * HOUR, stay["ended"])})
    chart(
        export,
        "DOSE",
        lambda _, at: {"later": at + draw.uniform(4, 90) * HOUR},
        lambda: draw.choice([5, 10, 20]),
    )
    chart(
        export,
        "SCORE",
        lambda _, at: {"later": at + draw.uniform(4, 90) * HOUR},
        lambda: draw.randrange(1, 5),
    )
    (detail,) = export.failures(tmp_path).values()
    assert detail.startswith("SCORE") and detail.count("is shown before") == 1


def test_a_summary_of_the_whole_stay_fails_and_one_of_its_first_day_passes(tmp_path):
    export = Export(3)
    draw, n = export.draw, export.name
    for stay in export.stays:
        stay["levels"] = {hours: round(draw.gauss(9, 2), 2) for hours in (1, 9, 20, 25, 26)}
        stay["weight"] = round(draw.gauss(75, 12), 1)
    rows = [
        {"id": s["id"], "at": s["began"] + hours * HOUR, "x": x, "weight": s["weight"]}
        for s in export.stays
        for hours, x in s["levels"].items()
    ]
    later = {"code": "COPIED", "known": n["at"], "value": n["weight"]}
    export.add("series", rows, {"code": "LEVEL", "known": n["at"], "value": n["x"]}, later, times=["at"])
    summaries = {
        "PEAK": lambda s: max(s["levels"].values()),
        "MEAN": lambda s: round(sum(s["levels"].values()) / 5, 1),
        "LATEST": lambda s: s["levels"][26],
        "EARLY": lambda s: max(x for hours, x in s["levels"].items() if hours < 24),
        "WEIGHT": lambda s: s["weight"],
    }
    for code, value_of in summaries.items():
        export.add_to_stays(code, value_of, code=code, known=n["in"], value=n[code])
    detail = export.failures(tmp_path)["asserted times"]
    assert [code in detail for code in summaries] == [True, True, True, False, False]


def test_a_record_number_is_found_though_it_is_not_the_subject_and_is_spelt_otherwise(tmp_path):
    export = Export(4)
    n = export.name
    export.add_to_stays("record", lambda s: f"P{5_500_000 + 91 * s['id']}")
    export.add_to_stays(
        "cost", lambda s: export.draw.randrange(10**6, 10**7), code="COST", known=n["in"], value=n["cost"]
    )
    texts = {
        "PLAIN": lambda s: f"Aufnahme P{5_500_000 + 91 * s['id']}",
        "GROUPED": lambda s: f"Nr. {5_500_000 + 91 * s['id']:,}".replace(",", " "),
        "VITALS": lambda s: f"RR {export.draw.randrange(90, 180)}/{export.draw.randrange(1000, 1200)}",
    }
    rows = [
        {"id": s["id"], "at": export.during(s, 20)} | {c: f(s) for c, f in texts.items()}
        for s in export.stays
    ]
    export.add("notes", rows, *({"code": c, "known": n["at"], "text": n[c]} for c in texts), times=["at"])
    detail = export.failures(tmp_path)["no identifiers"]
    assert [code in detail for code in (*texts, "COST")] == [True, True, False, False]


def test_the_gain_of_a_fact_is_that_of_fitting_again_without_each_patient():
    draw = np.random.default_rng(0)
    is_positive = draw.random(40) < 0.4
    columns = [draw.normal(size=40) + effect * is_positive for effect in (0.8, 0.3, 1.5, 0)]

    def score(used):
        x, y = np.column_stack([ranks(c) for c in used]), is_positive - is_positive.mean()
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        others = [(np.delete(x, i, axis=0), np.delete(y, i)) for i in range(40)]
        weights = [np.linalg.solve(a.T @ a + 10 * np.eye(len(used)), a.T @ b) for a, b in others]
        return auc(ranks((x * weights).sum(axis=1)), is_positive)

    (gain,) = quick_model.gains(columns[:2], [columns[2:]], is_positive)
    assert gain == pytest.approx(score(columns) - score(columns[:2]), abs=1e-3) and gain > 0


@pytest.mark.parametrize("is_shown_itself", [True, False])
def test_a_dose_is_not_doubted_for_a_weight_that_is_shown_anyway(tmp_path, is_shown_itself):
    export = Export(11)
    draw, n = export.draw, export.name
    weight = {"code": "WEIGHT", "known": n["in" if is_shown_itself else "out"], "value": n["weight"]}
    export.add_to_stays("weight", lambda _: round(draw.gauss(80, 9)), **weight)
    dying = [stay for stay in export.stays if stay["died"]]
    export.add(
        "doses",
        [{"id": s["id"], "at": export.during(s, 20), "rate": round(draw.uniform(2, 9), 1)} for s in dying],
        {"code": "DOSE", "known": n["at"], "value": "per_kg"},
        times=["at"],
        numbers=["rate"],
        lookups=[{"table": n["stays"], "columns": [n["weight"]]}],
        derived={"per_kg": f"{n['rate']} / {n['weight']}"},
    )
    export.tables["stays"]["numbers"].append(n["weight"])
    assert ("DOSE" in export.failures(tmp_path).get("asserted times", "")) != is_shown_itself


def test_the_advice_for_a_mostly_empty_correction_keeps_the_other_rows(tmp_path):
    export = Export(3)
    n = export.name
    chart(export, "FIXED", lambda _, at: {"later": at + 30 * HOUR if export.draw.random() < 0.1 else None})
    advice = f"COALESCE({n['later']}, {n['at']})"
    assert f"add `{advice}` to its `known`" in export.failures(tmp_path / "before")["times in rows"]
    export.tables["FIXED"]["events"][0]["known"] = [n["at"], advice]
    export.tables["FIXED"]["times"].append(n["later"])
    assert export.failures(tmp_path / "after") == {}


def test_a_date_and_clock_that_the_package_joins_pass_as_the_time_of_entry(tmp_path):
    export = Export(4)
    n = export.name

    def in_two_columns(_, at):
        entered = at + export.draw.uniform(0, 4) * HOUR
        return {"day": f"{entered:%F}", "clock": f"{entered:%T}"}

    chart(export, "SPLIT", in_two_columns)
    export.tables["SPLIT"] |= {"times": [n["at"], n["day"]], "clocks": {n["day"]: n["clock"]}}
    assert "SPLIT" in export.failures(tmp_path / "before")["times in rows"]
    export.tables["SPLIT"]["events"][0]["known"] = [n["at"], n["day"]]
    assert export.failures(tmp_path / "after") == {}
