"""A seeded generator of hospital exports, each with one planted leak or with its honest twin.

Tables, columns and codes have meaningless names, so only structure and values can tell the two apart.
"""

import json
import math
import random
import string
from collections import defaultdict
from datetime import datetime, timedelta

import polars as pl

from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build

TASK = "planted_death@n20"
ORIGIN, HOUR = datetime(2018, 1, 1), timedelta(hours=1)
UNITS = {"second": 1, "minute": 60, "hour": 3600}
SPELLINGS = {
    "iso": lambda time: f"{time:%Y-%m-%d %H:%M:%S}",
    "with a T": lambda time: f"{time:%Y-%m-%dT%H:%M}",
    "dotted": lambda time: f"{time:%d.%m.%Y %H:%M}",
    "american": lambda time: f"{time:%m/%d/%Y %I:%M %p}",
    "digits": lambda time: f"{time:%Y%m%d%H%M%S}",
    "unix": lambda time: int((time - datetime(1970, 1, 1)).total_seconds()),
    "spreadsheet": lambda time: round((time - datetime(1899, 12, 30)) / timedelta(days=1), 5),
}


class Export:
    """ICU stays, and the task: at 24 hours, will the patient die? `frail` is what an honest fact can know."""

    def __init__(self, seed):
        self.draw = draw = random.Random(seed)
        self.name = defaultdict(
            lambda: "".join(draw.choices("bcdfghjkqwxz", k=3) + draw.choices(string.digits, k=3))
        )
        self.rows, self.tables, self.stays = {}, {}, []
        threshold, spread, by_frailty = draw.uniform(0.8, 1.7), draw.uniform(0.3, 0.8), draw.uniform(0, 0.3)
        for number in range(1, draw.randrange(300, 700)):
            frail, began = draw.gauss(0, 1), ORIGIN + timedelta(minutes=draw.randrange(10**6))
            hours = 26 + 90 * math.exp(draw.gauss(by_frailty * frail, spread))
            self.stays.append(
                {
                    "id": number,
                    "frail": frail,
                    "died": int(frail + draw.gauss(0, 0.9) > threshold),
                    "began": began,
                    "ended": began + timedelta(minutes=round(60 * hours)),
                    "days": hours / 24,
                }
            )
        n = self.name
        self.add(
            "stays",
            [{"id": s["id"], "in": s["began"], "out": s["ended"], "died": s["died"]} for s in self.stays],
            {"code": "ADMISSION", "known": n["in"]},
            {"code": "DISCHARGE", "known": n["out"]},
            {"code": "MEDS_DEATH", "known": n["out"], "where": f"{n['died']} = 1"},
            times=["in", "out"],
            numbers=["died"],
        )
        self._add_honest_facts()

    def _add_honest_facts(self):
        """Sex, a blood group, a diagnosis, a first unit, a strong early score and a lab, in every export."""
        draw, n, strength = self.draw, self.name, self.draw.uniform(1, 3)
        self.add_to_stays("sex", lambda s: draw.choice("FM"), code=f"GENDER//{{{n['sex']}}}", known="static")
        for column, kinds in (("diagnosis", draw.randrange(2, 30)), ("unit", 3)):
            self.add_to_stays(
                column,
                lambda s, k=kinds: f"k{int(k / (1 + math.exp(draw.gauss(0, 1.5) - 0.7 * s['frail'])))}",
                code=f"{n[column].upper()}//{{{n[column]}}}",
                known=n["in"],
            )
        score = {"code": n["score"].upper(), "known": n["in"], "value": n["score"]}
        self.add_to_stays(
            "score", lambda s: round(15 + 3 * s["frail"] + draw.gauss(0, 3 / strength)), **score
        )
        groups = [{"id": s["id"], "group": draw.choice("ABO")} for s in self.stays]
        self.add("groups", groups, {"code": f"{n['group'].upper()}//{{{n['group']}}}", "known": "static"})
        labs = [
            {"id": s["id"], "when": self.during(s, 30), "level": round(draw.gauss(5 + s["frail"], 1), 2)}
            for s in self.stays
            for _ in range(draw.randrange(1, 4))
        ]
        self.add("labs", labs, {"code": "LAB", "known": n["when"], "value": n["level"]}, times=["when"])

    def during(self, stay, hours):
        return stay["began"] + timedelta(minutes=self.draw.randrange(1, 60 * hours))

    def add(self, table, rows, *events, times=(), numbers=(), **fields):
        n = self.name
        self.rows[table] = rows
        columns = {"times": [n[c] for c in times], "numbers": [n[c] for c in numbers]}
        self.tables[table] = {"file": n[table], "events": list(events), **columns, **fields}

    def add_to_stays(self, column, value_of, **event):
        for row, stay in zip(self.rows["stays"], self.stays, strict=True):
            row[column] = value_of(stay)
        self.tables["stays"]["events"] += [event] if event else []

    @property
    def borrowing(self):
        return {"lookups": [{"table": self.name["stays"], "columns": [self.name["in"], self.name["out"]]}]}

    def plant(self, columns, leak, *, shown=None, form="value", home=None):
        """Columns with a value for each stay, in the table of stays or in one with no time.

        If `leak`, the shown ones are static or dated at admission, and otherwise at discharge.
        """
        draw, n = self.draw, self.name
        early = draw.choice(["static", n["in"]])
        events = []
        for column in shown or columns:
            says = {
                "value": {"code": f"PLANTED//{n[column]}", "value": n[column], "needs": n[column]},
                "code": {"code": f"PLANTED//{{{n[column]}}}", "needs": n[column]},
                "text": {"code": f"PLANTED//{n[column]}", "text": n[column], "needs": n[column]},
            }
            events.append(says[form] | {"known": early if leak else n["out"]})
        if draw.choice(["stays", "own"] if home is None else [home]) == "stays":
            for column, value_of in columns.items():
                self.add_to_stays(column, value_of)
            self.tables["stays"]["events"] += events
        else:
            rows = [{"id": s["id"]} | {c: value_of(s) for c, value_of in columns.items()} for s in self.stays]
            self.add("planted", rows, *events, **({} if leak and early == "static" else self.borrowing))

    def failures(self, folder):
        """Builds the task, and gives the detail of each check that fails."""
        n, content = self.name, folder / "home/content/datasets/planted"
        (folder / "raw").mkdir(parents=True)
        for table, rows in self.rows.items():
            frame = pl.DataFrame(rows, infer_schema_length=None).rename(lambda column: n[column])
            frame.write_csv(folder / "raw" / f"{n[table]}.csv", datetime_format="%F %T")
        package = {
            "description": "Planted.",
            "subjects": n["stays"],
            "subject": n["id"],
            "origin": str(ORIGIN),
        }
        label = {
            "exists": {"codes": "MEDS_DEATH", "from": "T"},
            "follow_up": {"until": "out", "death": "positive"},
        }
        template = {"template_id": "planted_death", "dataset": "planted", "targets": [{"name": "death"}]}
        files = {
            content / "package.yaml": package
            | {"tables": {n[t]: fields for t, fields in self.tables.items()}},
            content / "labels.yaml": {
                "moments": {"out": {"codes": "DISCHARGE"}},
                "labels": {"death": {"question": "Will the patient die?", **label}},
            },
            content / "tasks/planted_death/template.yaml": template
            | {"input": {"codes": "*"}, "agent": {"statement": "Judge the risk."}},
            content / "tasks/planted_death/cohorts/n20.yaml": {
                "version": "1.0",
                "anchor": {"event": "ADMISSION", "plus": "24h"},
                "select": {"n": 20},
            },
            folder / "home/workspace.yaml": {"datasets": {"planted": {"path": str(folder / "raw")}}},
        }
        for path, value in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(value))
        workspace = Workspace.open(folder / "home")
        result = build(workspace, select(workspace, task=TASK), ["no-perception"], training=False)
        assert not result.refused, result.refused
        return {outcome.check: outcome.detail for outcome in result.checks[TASK].failures}


def _charted(export, lag_of, reading):
    """Rows with a time, and a later one at which each was entered or revised."""
    rows = []
    for stay in export.stays:
        for _ in range(export.draw.randrange(1, 5)):
            at, lag = export.during(stay, 26), lag_of()
            later = lag if lag is None else at + timedelta(minutes=round(60 * lag))
            rows.append({"id": stay["id"], "at": at, "later": later, "x": reading(stay), "stay": stay})
    return rows


def _plant_later_time(export, leak, lag_of, *, as_offset):
    draw, n = export.draw, export.name
    form = draw.choice(["value", "code"])
    event = {"code": "PLANTED", "value": n["x"]} if form == "value" else {"code": f"PLANTED//{{{n['x']}}}"}
    rows = _charted(export, lag_of, lambda s: round(draw.gauss(5 + 2 * s["died"], 1.5), form == "value"))
    read, fields, moment = ["at"] if leak else ["at", "later"], {}, "{}"
    if as_offset:
        unit, from_stay = draw.choice(list(UNITS)), draw.random() < 0.5
        for row in rows:
            base = row["stay"]["began"] if from_stay else ORIGIN
            row |= {
                c: row[c] and round((row[c] - base).total_seconds() / UNITS[unit], 3) for c in ("at", "later")
            }
        moment = f"{{}} * {UNITS[unit]}"
        if from_stay:
            fields, moment = export.borrowing, f"{n['in']} + CAST({moment} AS BIGINT) * INTERVAL '1 second'"
    elif leak:
        spell = SPELLINGS[draw.choice(list(SPELLINGS))]
        for row in rows:
            row["later"] = row["later"] and spell(row["later"])
    known = f"GREATEST({', '.join(moment.format(n[column]) for column in read)})"
    rows = [{column: value for column, value in row.items() if column != "stay"} for row in rows]
    export.add(
        "planted", rows, event | {"known": known}, **fields, **{"numbers" if as_offset else "times": read}
    )


def _entry_lag(export):
    draw, usual = export.draw, export.draw.choice([0.5, 2, 12, 48])
    return lambda: draw.expovariate(1 / usual)


def entry_time_ignored(export, leak):
    _plant_later_time(export, leak, _entry_lag(export), as_offset=False)


def entry_offset_ignored(export, leak):
    _plant_later_time(export, leak, _entry_lag(export), as_offset=True)


def revision_ignored(export, leak):
    draw, share = export.draw, export.draw.uniform(0.1, 0.4)
    unrevised = draw.choice([None, 0])

    def lag():
        return draw.uniform(10, 90) if draw.random() < share else unrevised

    _plant_later_time(export, leak, lag, as_offset=draw.random() < 0.5)


def timed_rows_dated_at_admission(export, leak):
    draw, n = export.draw, export.name
    rows = [
        {"id": s["id"], "at": export.during(s, 72), "x": draw.choice("abcdef")}
        for s in export.stays
        for _ in range(draw.randrange(1, 3))
    ]
    event = {"code": f"PLANTED//{{{n['x']}}}", "known": n["in" if leak else "at"]}
    export.add("planted", rows, event, times=[] if leak else ["at"], **export.borrowing)


def lookup_of_a_later_row(export, leak):
    draw, n = export.draw, export.name
    rows = [
        {"id": s["id"], "at": s["began"] + hours * HOUR, "x": round(draw.gauss(9, 2), 1)}
        for s in export.stays
        for hours in (0, draw.uniform(1, 20), draw.uniform(10, 90))
    ]
    export.add("series", rows, times=["at"])
    lookup = {"table": n["series"], "columns": n["x"]} | ({"latest": n["at"]} if leak else {})
    export.tables["stays"]["lookups"] = [lookup]
    export.tables["stays"]["events"].append({"code": "PLANTED", "known": n["in"], "value": n["x"]})


def validation_of_the_specimen_ignored(export, leak):
    draw, n = export.draw, export.name
    rows = _charted(export, _entry_lag(export), lambda s: round(draw.gauss(5 + s["died"], 1.5), 1))
    specimens = [
        {"id": r["id"], "key": f"s{i}", "at": r["at"], "later": r["later"]} for i, r in enumerate(rows)
    ]
    read = ["at"] if leak else ["at", "later"]
    export.add("specimens", specimens, times=read)
    export.add(
        "planted",
        [{"id": r["id"], "key": f"s{i}", "x": r["x"]} for i, r in enumerate(rows)],
        {"code": "PLANTED", "known": [n[column] for column in read], "value": n["x"]},
        lookups=[{"table": n["specimens"], "on": n["key"], "columns": [n[column] for column in read]}],
    )


def length_of_stay(export, leak):
    forms = [
        lambda d: round(d, 2),
        lambda d: math.ceil(d),
        lambda d: round(24 * d),
        lambda d: round(math.log(d), 2),
    ]
    form = export.draw.choice(forms)
    export.plant({"x": lambda s: form(s["days"])}, leak)


def length_of_stay_in_bands(export, leak):
    edges = sorted(export.draw.uniform(3, 8) for _ in range(export.draw.randrange(1, 4)))
    export.plant({"x": lambda s: "abcd"[sum(s["days"] > edge for edge in edges)]}, leak, form="code")


def total_over_the_stay(export, leak):
    draw, rate, noise = export.draw, 10 ** export.draw.uniform(0, 3), export.draw.uniform(0.1, 0.6)
    export.plant({"x": lambda s: round(s["days"] * rate * draw.lognormvariate(0, noise), 1)}, leak)


def part_of_the_stay(export, leak):
    draw, least = export.draw, export.draw.uniform(0, 0.5)
    export.plant({"x": lambda s: round(s["days"] * draw.uniform(least, 1), 1)}, leak)


def rows_that_grow_with_the_stay(export, leak):
    draw, n, rate = export.draw, export.name, export.draw.uniform(1, 2)
    rows = [
        {"id": s["id"], "x": draw.randrange(40)}
        for s in export.stays
        for _ in range(1 + round(rate * s["days"] * draw.uniform(0.6, 1.4)))
    ]
    event = {"code": f"PLANTED//{{{n['x']}}}", "known": n["in" if leak else "out"]}
    export.add("planted", rows, event, **export.borrowing)


def outcome_as_a_number(export, leak):
    draw, alive = export.draw, export.draw.choice([[0], [1, 2, 3, 5, 6]])
    export.plant({"x": lambda s: 4 if s["died"] else draw.choice(alive)}, leak)


def code_in_some_deaths(export, leak):
    draw, share = export.draw, export.draw.uniform(0.2, 0.7)
    column = {"x": lambda s: "z" if s["died"] and draw.random() < share else draw.choice("abc")}
    export.plant(column, leak, form=draw.choice(["code", "text"]))


def code_in_some_survivors(export, leak):
    draw, share = export.draw, export.draw.uniform(0.4, 0.8)
    column = {"x": lambda s: "z" if not s["died"] and draw.random() < share else draw.choice("abc")}
    export.plant(column, leak, form=draw.choice(["code", "text"]))


def missing_in_some_deaths(export, leak):
    draw, share = export.draw, export.draw.uniform(0.25, 0.8)
    export.plant(
        {"x": lambda s: None if s["died"] and draw.random() < share else round(draw.gauss(70, 9))}, leak
    )


def deaths_spread_over_rare_codes(export, leak):
    draw, deaths = export.draw, sum(s["died"] for s in export.stays)
    codes = max(2, deaths // draw.randrange(4, 8))
    column = {
        "x": lambda s: (
            f"c{draw.randrange(codes) + (0 if s['died'] else codes)}" if draw.random() < 0.9 else "c"
        )
    }
    export.plant(column, leak, form="code")


def score_in_a_table_of_outcomes(export, leak):
    draw, effect = export.draw, export.draw.uniform(0.8, 2)
    outcomes = [lambda s: "xy"[s["died"]], lambda s: s["died"], lambda s: round(s["days"], 1)]
    columns = {"x": lambda s: round(draw.gauss(50 + 10 * effect * s["died"], 10)), "y": draw.choice(outcomes)}
    export.plant(columns, leak, shown=["x"], home="own")


def daily_values_side_by_side(export, leak):
    draw, days = export.draw, export.draw.randrange(4, 8)
    memory, drift, stops = draw.choice([0, 0.7, 0.9]), draw.uniform(1, 2) / days, draw.random() < 0.3
    for stay in export.stays:
        noise, stay["series"] = draw.gauss(0, 1), []
        for day in range(days):
            noise = memory * noise + math.sqrt(1 - memory**2) * draw.gauss(0, 1)
            is_gone = stops and day > stay["days"]
            stay["series"].append(None if is_gone else round(8 + noise + drift * day * stay["died"], 2))
    export.plant({f"x{day}": lambda s, day=day: s["series"][day] for day in range(days)}, leak)


def stay_repeated_on_timed_rows(export, leak):
    draw, n = export.draw, export.name
    rows = [
        {"id": s["id"], "at": export.during(s, 26), "x": round(s["days"], 1)}
        for s in export.stays
        for _ in range(draw.randrange(1, 5))
    ]
    event = {"code": "PLANTED", "known": n["at" if leak else "out"], "value": n["x"]}
    export.add("planted", rows, event, times=["at"], **({} if leak else export.borrowing))


def outcome_looked_up_for_a_timed_row(export, leak):
    draw, n = export.draw, export.name
    places = [{"id": s["id"], "x": draw.choice("ab" if s["died"] else "bcd")} for s in export.stays]
    export.add("places", places)
    lookups = [{"table": n["places"], "columns": n["x"]}, *([] if leak else export.borrowing["lookups"])]
    export.tables["labs"]["lookups"] = lookups
    export.tables["labs"]["events"].append(
        {"code": f"PLANTED//{{{n['x']}}}", "known": n["when" if leak else "out"]}
    )


def look_alikes(export):
    """Honest shapes that resemble the leaks. Each export gets one."""
    draw, n = export.draw, export.name

    def treatments_with_an_end():
        rows = [
            {
                "id": s["id"],
                "from": (at := export.during(s, 26)),
                "to": at + draw.uniform(4, 90) * HOUR,
                "drug": drug,
            }
            for s in export.stays
            for drug in draw.sample("abcdefgh", draw.randrange(3))
        ]
        events = [{"code": f"START//{{{n['drug']}}}", "known": n["from"]}]
        events += [{"code": f"STOP//{{{n['drug']}}}", "known": n["to"]}] * draw.randrange(2)
        export.add("drugs", rows, *events, times=["from", "to"])

    def wide_table(columns):
        rows = [{"id": s["id"]} | {c: value_of(s) for c, value_of in columns.items()} for s in export.stays]
        events = [{"code": n[c].upper(), "known": n["in"], "value": n[c], "needs": n[c]} for c in columns]
        export.add("wide", rows, *events, **export.borrowing)

    def items_of_a_questionnaire():
        wide_table(
            {f"q{i}": lambda s: round(draw.gauss(5 + s["frail"], 1.2)) for i in range(draw.randrange(3, 9))}
        )

    def labs_at_admission():
        def lab(scale, effect, missing):
            return lambda s: (
                None
                if draw.random() < missing
                else round(scale * draw.lognormvariate(effect * s["frail"], 0.4), 2)
            )

        wide_table(
            {
                f"l{i}": lab(10 ** draw.uniform(0, 2), draw.uniform(-0.3, 0.4), draw.uniform(0, 0.5))
                for i in range(6)
            }
        )

    def a_rare_strong_risk():
        export.add_to_stays(
            "risk",
            lambda s: "yes" if s["frail"] + draw.gauss(0, 0.8) > 2 else None,
            code=n["risk"].upper(),
            known=n["in"],
            needs=n["risk"],
        )

    def a_date_of_export_and_row_numbers():
        for number, row in enumerate(export.rows["labs"]):
            row |= {"exported": datetime(2023, 5, 4, 3), "number": number}

    draw.choice(
        [
            treatments_with_an_end,
            items_of_a_questionnaire,
            labs_at_admission,
            a_rare_strong_risk,
            a_date_of_export_and_row_numbers,
        ]
    )()


KINDS = (
    entry_time_ignored,
    entry_offset_ignored,
    revision_ignored,
    timed_rows_dated_at_admission,
    lookup_of_a_later_row,
    length_of_stay,
    length_of_stay_in_bands,
    total_over_the_stay,
    part_of_the_stay,
    rows_that_grow_with_the_stay,
    outcome_as_a_number,
    code_in_some_deaths,
    code_in_some_survivors,
    missing_in_some_deaths,
    deaths_spread_over_rare_codes,
    score_in_a_table_of_outcomes,
    daily_values_side_by_side,
    stay_repeated_on_timed_rows,
    outcome_looked_up_for_a_timed_row,
    validation_of_the_specimen_ignored,
)


def trial(seed, leak, folder):
    """The seed's kind of leak, and what fails on its export with the leak or with the honest twin."""
    export, kind = Export(seed), KINDS[seed % len(KINDS)]
    look_alikes(export)
    kind(export, leak)
    return kind.__name__, export.failures(folder)
