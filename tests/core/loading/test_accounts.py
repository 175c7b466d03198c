"""Every row is loaded or counted, and what is lost leaves its subject in doubt."""

import gzip
from collections import Counter
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from medomni.core.contracts.event_table import CAUSES, LoadReport, report_lines
from medomni.core.errors import MedOmniError

AT = datetime(2020, 3, 4, 16, 50)
LAB = {"code": "LAB", "known": "at", "value": "result"}
DEATH = {"code": "MEDS_DEATH", "known": "at", "where": "died = 1"}


def results(*values, **columns):
    return [
        {"id": n, "at": AT, "result": value, **{name: cells[n - 1] for name, cells in columns.items()}}
        for n, value in enumerate(values, 1)
    ]


def fate(row):
    """The slow and obvious version."""
    if not any(row.values()):
        return "blank"
    if row["id"] != "P-1":
        return {None: "no_subject", "P-2": "unlisted_subject", "p 1": "misspelt_subject"}[row["id"]]
    if row["at"] == "soon":
        return "unreadable_time"
    if row["result"] is None:
        return "no_rule"
    if row["at"] == "1753-01-01":
        return "placeholder_time"
    if row["result"] == 999:
        return "no_answer"
    if row["at"] != AT:
        return "no_time"
    return "impossible_value" if row["result"] == 500 else "loaded"


ROW = st.fixed_dictionaries(
    {
        "id": st.sampled_from(["P-1"] * 5 + ["P-2", "p 1", None]),
        "at": st.sampled_from([AT, AT, "soon", "9999-12-31", "1753-01-01", None]),
        "result": st.sampled_from([5, "<5", 500, 999, None]),
    }
)


@settings(max_examples=25, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.lists(ROW, min_size=1, max_size=40))
def test_rows_read_are_rows_loaded_and_rows_counted(load_rows, rows):
    loaded = load_rows(
        rows,
        [LAB | {"needs": "result", "no_answer": 999}],
        ids=["P-1"],
        package={"ranges": [{"codes": "LAB", "max": 100}]},
        times=["at"],
        expect=list(CAUSES),
    )
    account = loaded.account
    assert account.rows == len(rows) == account.loaded + sum(account.dropped.values())
    assert account.loaded == len(loaded.events)
    assert Counter(account.dropped, loaded=account.loaded) == Counter(map(fate, rows))


def test_drops_and_duplicates_are_shown(load_rows):
    rows = results(1, 2, 3)
    lines = report_lines(load_rows([*rows, rows[0], {**rows[0], "id": 999}], [LAB], times=["at"]).report)
    assert lines[0] == "ward: 405 rows read, 404 loaded, 1 dropped, 1 duplicates."
    assert "rows: 1 of 5 rows dropped for a subject that is not listed." in lines


def test_a_report_from_before_rows_were_accounted_for_still_reads():
    table = {"table": "labs", "files": ["labs.csv"], "rows": 9, "events": 8, "problems": {"row dropped": 1}}
    report = LoadReport(release="0.3.0", dataset="ward", edition="1", subjects=2, tables=[table])
    assert report_lines(report) == ["ward: 9 rows read.", "labs: row dropped (1)."]


@pytest.mark.parametrize(
    ("where", "numbers"), [("died = 1", ["died"]), ("died = '1'", []), ("dead", ["died"])], ids=str
)
def test_yes_among_0_and_1_leaves_the_death_in_doubt(load_rows, where, numbers):
    def load(died):
        derived = {"dead": "COALESCE(died, 0) > 0"} if where == "dead" else {}
        rows = results(*died, died=died)
        return load_rows(rows, [DEATH | {"where": where}], times=["at"], numbers=numbers, derived=derived)

    loaded = load(["Yes"] + [0, 1] * 20)
    assert loaded.doubts.select("subject_id", "code", "earliest", "latest", "expected").rows() == [
        (1, "MEDS_DEATH", AT, AT, False)
    ]
    with pytest.raises(MedOmniError, match="died"):
        load(["Yes"] * 5 + [0, 1] * 20)


def test_an_empty_outcome_is_in_doubt_only_where_others_say_no(load_rows):
    def in_doubt(*died):
        loaded = load_rows(results(*died, died=died), [DEATH], times=["at"], numbers=["died"])
        return loaded.doubts["subject_id"].to_list()

    assert in_doubt(None, "NA", *[0, 1] * 20) == [1, 2]
    assert in_doubt(*[None, 1] * 20) == []


def test_an_empty_column_stops_the_load_unless_it_is_expected(load_rows):
    rows, rule = results(*range(9), drawn=[None] * 9), LAB | {"occurred": "drawn"}
    with pytest.raises(MedOmniError, match=r"(?s)drawn.*expect: \{rows: \[no_time\]\}"):
        load_rows(rows, [rule], times=["at", "drawn"])
    loaded = load_rows(rows, [rule], times=["at", "drawn"], copy={"expect": {"rows": "no_time"}})
    assert loaded.doubts["expected"].to_list() == [True] * 9


def test_an_empty_date_of_death_is_no_doubt(load_rows):
    rows = results(*range(40), dod=["2021-01-05"] * 38 + [None] * 2)
    loaded = load_rows(rows, [LAB, {"code": "MEDS_DEATH", "known": "dod"}], times=["at", "dod"])
    assert (len(loaded.by_subject("MEDS_DEATH")), len(loaded.doubts)) == (38, 0)


def test_an_id_in_another_spelling_leaves_its_subject_in_doubt(load_rows):
    rows = [{"id": name, "at": AT, "result": 1} for name in ("P-1", "p-02")]
    loaded = load_rows(rows, [LAB], ids=["P-1", "P-2"], times=["at"])
    meant = load_rows([{**rows[0], "id": "P-2"}], [LAB], ids=["P-1", "P-2"], times=["at"]).events[
        "subject_id"
    ]
    assert loaded.doubts.select("subject_id", "cause").rows() == [(meant.item(), "misspelt_subject")]


def test_a_static_fact_does_not_count_the_stays(load_rows):
    assert (
        len(load_rows([{"id": 1, "sex": "F"}] * 3, [{"code": "SEX//{sex}", "known": "static"}]).events) == 1
    )


def test_a_value_outside_its_range_or_in_another_unit_is_set_aside(load_rows):
    rows = results(37, 98.6, 98.6, 310, 36, "<30", unit=["Cel", "cel", "degF", "K", None, "Cel"])
    ranges = [
        {"codes": "L*", "unit": "Cel", "min": 25, "max": 45},
        {"codes": "LAB", "unit": "degF", "max": 98.6},
    ]
    loaded = load_rows(rows, [LAB | {"unit": "{unit}"}], times=["at"], package={"ranges": ranges})
    assert set(loaded.by_subject("LAB")) == {1, 3, 5, 6}
    assert loaded.doubts.select("subject_id", "cause").rows() == [(2, "impossible_value"), (4, "other_unit")]


@pytest.mark.parametrize("numbers", [[], ["result"]], ids=["text", "numbers"])
def test_a_bound_stays_a_bound(load_rows, numbers):
    rows = results(
        "<0.01", "\u2265 5", 0.01, 7, 7, "TRUE", 7, sign=[None, None, "<", "=", None, None, "about"]
    )
    loaded = load_rows(rows, [LAB | {"operator": "sign"}], times=["at"], numbers=numbers)
    assert loaded.by_subject("LAB", "numeric_value") == {1: None, 2: None, 3: None, 4: 7, 5: 7, 6: 1}
    assert loaded.by_subject("LAB", "text_value") == {
        1: "<0.01",
        2: ">= 5",
        3: "<0.01",
        4: None,
        5: None,
        6: None,
    }
    assert loaded.doubts["subject_id"].to_list() == [7]


def test_what_stands_for_no_value_is_empty(load_rows):
    rows = results("Unknown", "-1.0", 3)
    loaded = load_rows(rows, [LAB], times=["at"], numbers=["result"], empty={"result": ["unknown", "-1"]})
    assert (loaded.by_subject("LAB", "numeric_value"), len(loaded.doubts)) == ({1: None, 2: None, 3: 3}, 0)


@pytest.mark.parametrize(("mark", "meant"), [(".", 1500), (",", 1.5)])
def test_a_stated_decimal_mark(load_rows, mark, meant):
    rows = results(*["1,500"] * 20, "2,5")
    with pytest.raises(MedOmniError, match="decimal_mark"):
        load_rows(rows, [LAB], times=["at"])
    assert (
        load_rows(rows, [LAB], times=["at"], decimal_mark=mark).by_subject("LAB", "numeric_value")[1] == meant
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_stated_encoding(load_rows, encoding):
    def write(folder):
        (folder / "rows.csv").write_text(f"id,at,result\n1,{AT},n\u00e9gatif\n", encoding=encoding)

    with pytest.raises(MedOmniError, match="`encoding`"):
        load_rows(write, [LAB], times=["at"])
    assert (
        load_rows(write, [LAB], times=["at"], encoding=encoding).events["text_value"].item() == "n\u00e9gatif"
    )


def test_quotes_can_be_plain_characters_and_prose_can_have_lines(load_rows):
    def write(text):
        return lambda folder: (folder / "rows.csv").write_text(f"id,at,result\n1,{AT},{text}\n")

    stray = write(f'"clotted\n2,{AT},ok\n3,{AT},1" needle')
    with pytest.raises(MedOmniError, match="row 2, opens a quote"):
        load_rows(stray, [LAB], times=["at"])
    assert len(load_rows(stray, [LAB], times=["at"], quotes=False).events) == 3
    assert (
        len(
            load_rows(
                write('"Seen.\nPale, tired, thin\nPlan: fluids, rest, iron"'), [LAB], times=["at"]
            ).events
        )
        == 1
    )


def test_a_workbook_is_a_table(load_rows):
    def write(folder):
        book = openpyxl.Workbook()
        for row in (
            ["Export"],
            ["ID", "at", "result"],
            [1, AT, 2.5],
            [2.0, AT, True],
            [3, date(2020, 3, 4), "<5"],
        ):
            book.active.append(row)
        book.create_sheet("Notes").append(["Made on Monday"])
        book.save(folder / "rows.xlsx")

    with pytest.raises(MedOmniError, match=r"Sheet, Notes\. Keep .* set `sheet`"):
        load_rows(write, [LAB], times=["at"])
    events = load_rows(write, [LAB], times=["at"], sheet="Sheet").events.sort("subject_id")
    assert events.select("time", "numeric_value", "text_value").rows() == [
        (AT, 2.5, None),
        (AT, 1, None),
        (datetime(2020, 3, 4, 23, 59, 59), None, "<5"),
    ]


def test_no_file_of_a_table_is_passed_over(load_rows):
    def write(*names):
        def write_files(folder):
            for number, name in enumerate(names, 1):
                text = f"id,at,result\n{number},{AT},1\n".encode()
                (folder / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)

        return write_files

    twice = write("rows.csv.gz", "rows.csv")
    with pytest.raises(MedOmniError, match=r"rows.csv.gz and rows.csv are the same table"):
        load_rows(twice, [LAB], times=["at"])
    assert set(load_rows(twice, [LAB], times=["at"], copy={"suffix": ".csv"}).by_subject("LAB")) == {2}
    assert len(load_rows(write("rows1.csv.gz", "rows2.csv"), [LAB], times=["at"], file="rows*").events) == 2
    with pytest.raises(MedOmniError, match=r"rows.xls is in a format that is not read"):
        load_rows(write("rows.xls"), [LAB], times=["at"])
