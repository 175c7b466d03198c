import contextlib
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from medomni.studio.proposals.intake import take_in
from medomni.studio.proposals.sheet import read_dates, read_sheet
from medomni.studio.proposals.store import list_proposals
from tests.capped import refusal_of
from tests.in_process import medomni
from tests.studio.proposals.forms import HEADER, ROWS, csv_text, write_xlsx


def taken(tmp_path, text, name="form", **options):
    workspace, path = Workspace.open(tmp_path / name), tmp_path / f"{name}.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    take_in(workspace, path, **options)
    return {one.name: one.proposal for one in list_proposals(workspace)}


def dated(*stamps):
    return [[stamp, *row[1:]] for stamp, row in zip(stamps, ROWS, strict=True)]


def test_rows_become_drafts_with_what_is_unresolved(tmp_path):
    first, second = taken(tmp_path, csv_text([HEADER, *ROWS])).values()
    assert (first.by, first.at, first.state) == ("Dr Zoë Fictitious", date(2026, 3, 14), "draft")
    assert (first.draft.template_id, first.draft.targets) == ("clinic_high-lab", ("High next lab", "death"))
    assert [point[:28] for point in first.draft.unresolved] == ["No dataset is named 'clinic'"]
    assert second.draft.unresolved == (
        "No prediction time is given.",
        "The stream 'tea leaves' matches no family.",
    )


OTHER_HEADINGS = ["Received at", "Proposer *", "ORG", "Data set", "Task name", "Statement ", "Mode"]
OTHER_HEADINGS += ["Targets (separate with |)", "Streams:", "Prediction time"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsep=;\n" + csv_text([["Task ideas"], [], HEADER, [""] * 10, *ROWS, [], HEADER], delimiter=";"),
        csv_text([OTHER_HEADINGS, *ROWS], delimiter="\t"),
        csv_text([[*row[::-1], "x@example.org"] for row in (HEADER, *ROWS)]),
        csv_text([HEADER, ROWS[0], [cell.replace("vitaldb", " Vital DB") for cell in ROWS[1]]]),
        csv_text([HEADER, [cell.replace("|", "\n") for cell in ROWS[0]], ROWS[1]]),
        csv_text([HEADER, [cell.replace("labs|", "labs, ") for cell in ROWS[0]], ROWS[1]]),
        csv_text([HEADER, ROWS[0], [cell.replace("Real", "Real\0") for cell in ROWS[1]]]),
        csv_text([HEADER, *dated("14/03/2026 09:05", "02/03/26")]),
        csv_text([HEADER, *dated("3/14/2026 9:05:11", "3/2/2026")]),
        csv_text([HEADER, *dated("2026/03/14 9:05:11 PM GMT+1", "02.03.2026")]),
        csv_text([HEADER, *dated("46095.38", "2 March 2026")]),
    ],
)
def test_a_form_as_people_save_it_gives_the_same_drafts(tmp_path, text):
    assert taken(tmp_path, text) == taken(tmp_path, csv_text([HEADER, *ROWS]), "clean")


def test_a_workbook_gives_the_same_drafts(tmp_path, workspace):
    rows = dated(datetime(2026, 3, 14, 9, 5), date(2026, 3, 2))
    take_in(workspace, write_xlsx(tmp_path / "form.XLSX", [OTHER_HEADINGS, *rows]))
    assert {one.name: one.proposal for one in list_proposals(workspace)} == taken(
        tmp_path, csv_text([HEADER, *ROWS])
    )


def test_day_and_month_are_never_guessed(tmp_path):
    text = csv_text([HEADER, *dated("01/02/2026", "March")])
    with pytest.raises(MedOmniError, match=r"row 2: 01/02/2026 can be read two ways.*--date-order"):
        taken(tmp_path, text)
    first, second = taken(tmp_path, text, date_order="dmy").values()
    assert (first.at, second.at) == (date(2026, 2, 1), None)
    assert "The timestamp 'March' is no date. Fill in `at`." in second.draft.unresolved


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column"),
        (csv_text([HEADER]), "holds no proposal"),
        (csv_text([row[:4] for row in (HEADER, *ROWS)]), "no column 'title'"),
        (csv_text([[*HEADER, "Title"], *ROWS]), "two columns for 'title'"),
        (csv_text([HEADER, ROWS[1]]) + ",".join(ROWS[0]), "row 3 has more cells"),
        (csv_text([HEADER, *ROWS]) + '2026-01-01,"Dr', "not valid CSV"),
        (csv_text([HEADER, *ROWS]).encode("cp1252"), "not UTF-8"),
        (csv_text([HEADER, *dated("14/03/2026", "03/14/2026")]), "one order of day and month"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_file_is_refused_with_its_cause_and_writes_nothing(tmp_path, text, cause):
    with pytest.raises(MedOmniError, match=cause):
        taken(tmp_path, text)
    assert not (tmp_path / "form/content").exists()


def far_cell(path):
    book = load_workbook(write_xlsx(path, [HEADER, *ROWS]))
    book["Responses"]["B1048576"] = " "
    book.save(path)


def bomb(path):
    with zipfile.ZipFile(write_xlsx(path, [HEADER, *ROWS]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(50_000_001))


@pytest.mark.parametrize(
    ("name", "write", "limit"),
    [
        ("form.csv", lambda path: path.write_text("x" * 5_000_001), "5,000,000 bytes"),
        ("form.csv", lambda path: path.write_text("(" * 100_000 + "," * 4_000_000), "500,000 cells"),
        ("form.csv", lambda path: path.write_text("name,dataset,title\n" + "a,b,c\n" * 99_999), "2,000 rows"),
        ("form.xlsx", far_cell, "500,000 cells"),
        ("form.xlsx", bomb, "50,000,000 bytes when unpacked"),
    ],
)
def test_a_form_past_a_limit_is_refused_quickly(tmp_path, name, write, limit):
    write(path := tmp_path / name)
    reading = f"import pathlib as p, medomni.studio.proposals.sheet as s; s.read_sheet(p.Path({str(path)!r}))"
    assert f"has over {limit}" in refusal_of(reading)


PIECES = st.sampled_from([*'0139/.-:,;|"( \n\0e٣', "2026", "March", "PM", "inf", "GMT+", "name", "9" * 30])
TEXT = st.lists(PIECES, max_size=12).map("".join)


@settings(max_examples=300)
@given(stamp=TEXT, tail=TEXT)
def test_any_form_is_read_or_refused(tmp_path, stamp, tail):
    path = tmp_path / "form.csv"
    path.write_text(csv_text([HEADER, [stamp, *ROWS[0][1:]]]) + tail, encoding="utf-8")
    with contextlib.suppress(MedOmniError):
        rows = read_sheet(path).rows
        assert rows[0].fields["title"] == "High lab" and len(read_dates(path, rows, "dmy")) == len(rows)


def test_streams_and_mode_shape_the_first_template(tmp_path, home):
    row = [
        "",
        "Dr Not Real",
        "",
        "VitalDB",
        "Anaemia",
        "Judge.",
        "Diagnosis",
        "anaemia",
        "ECG|EEG|labs",
        "now",
    ]
    (draft,) = taken(tmp_path, csv_text([HEADER, row]), "home").values()
    assert draft.draft.unresolved == ("vitaldb has no files for the stream 'EEG'.",)
    medomni("studio task new vitaldb_anaemia --dataset vitaldb")
    template = (home / "content/datasets/vitaldb/tasks/vitaldb_anaemia/template.yaml").read_text()
    assert "hidden_fact: true" in template and "[ecg-monitor-3to5lead-250hz-continuous]" in template
    assert "Replace FILL_IN" in medomni("studio proposal submit vitaldb_anaemia", code=1).err


def test_a_file_that_is_no_workbook_is_refused(tmp_path):
    (tmp_path / "form.xlsx").write_text("name,title")
    assert "cannot be read" in medomni("studio intake", tmp_path / "form.xlsx", code=1).err


def test_a_growing_export_keeps_edits_and_never_overwrites_a_namesake(tmp_path, home):
    path, draft = tmp_path / "form.csv", home / "content/proposals/vitaldb_slow-waking.yaml"
    path.write_text(csv_text([HEADER, ROWS[1]]))
    medomni("studio intake", path)
    draft.write_text(edited := draft.read_text() + "# A comment.\n")
    namesake, untitled = [*ROWS[1][:5], "Another question."], ROWS[1][:4]
    path.write_text(csv_text([HEADER, ROWS[1], namesake, untitled]))
    done = medomni("studio intake --json", path).json
    assert [(row["proposal"], row["result"]) for row in done["proposals"]] == [
        ("vitaldb_slow-waking", "taken before"),
        ("vitaldb_slow-waking-2", "new"),
    ]
    assert "Not taken: row 4 has no title." in done["notes"] and draft.read_text() == edited
    assert [row["state"] for row in medomni("studio catalogue waking --json").json["proposals"]] == [
        "draft"
    ] * 2


def test_any_text_stays_text_in_the_draft_and_its_template(tmp_path, workspace):
    odd = 'null: {a} "b" #c\n- ../../d 心'
    (tmp_path / "form.csv").write_text(
        csv_text([HEADER, ["", "null", "~", "vitaldb", odd, odd, "no", odd, "", odd]])
    )
    take_in(workspace, tmp_path / "form.csv")
    (one,) = list_proposals(workspace)
    assert (one.name, one.proposal.by, one.proposal.org) == ("vitaldb_null-a-b-c-d", "null", "~")
    medomni(f"studio task new {one.name} --dataset vitaldb")
    assert "Replace FILL_IN" in medomni(f"studio proposal submit {one.name}", code=1).err


def test_the_blank_form_has_the_headings_and_never_replaces_a_filled_one(home):
    medomni("studio intake")
    with (home / "intake-form.csv").open("a") as form:
        form.write(csv_text(ROWS))
    medomni("studio intake")
    assert len(medomni("studio intake --json", home / "intake-form.csv").json["proposals"]) == 2
