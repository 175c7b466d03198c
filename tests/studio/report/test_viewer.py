import base64
import html
import io
import itertools
import json
import re
import shutil
import socket

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from medomni.core.built import keeping_for_scoring
from medomni.core.errors import MedOmniError
from medomni.core.families.data import Series
from medomni.core.families.registry import list_families
from medomni.core.families.staging import stage
from medomni.core.files import write_atomically
from medomni.studio.preview.dummy_files import Patient, write_family
from medomni.studio.report.viewer.evidence import envelope, recording, show_file
from medomni.studio.report.viewer.server import create_app, serve
from tests.bench.built import write_task
from tests.bench.scoring.recorded import FAILED, INFRA, NOT_RUN, write_run
from tests.studio.report.reading import csv_rows, score_lines, tables
from tests.studio.report.study import write_study

TARGET = "target?task=toy_death@n4&target=death"


@pytest.fixture
def client(workspace):
    return TestClient(create_app(workspace, "secret"), base_url="http://127.0.0.1:1/secret/")


def rows(client, page, kind):
    reply = client.get(page)
    assert reply.status_code == 200, reply.text
    return tables(reply.text, kind)[0][1:]


def test_only_the_token_and_this_machines_name_open_it(client):
    assert "Nothing has run yet" in client.get("").text
    assert client.get("live", headers={"Host": "localhost:9000"}).status_code == 200
    for path in ("/", "/secre/", "/secrets/", "/é/", "/docs", "/openapi.json", "//secret/"):
        assert client.get(f"http://127.0.0.1:1{path}").status_code == 403
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://other.example"},
    ):
        assert client.get("", headers=headers).status_code == 403
    headers = client.get("").headers
    assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")


def test_a_taken_port_is_explained(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(MedOmniError, match="another --port"):
        serve(workspace, taken.getsockname()[1], print)


def test_patients_are_sorted_by_error_and_filtered_by_failure(workspace, client):
    task = write_task(workspace, {"death": [0, 1, 0, 1, 1]})
    write_run(workspace, task, "a", [INFRA, *[NOT_RUN] * 4], error="504")
    write_run(workspace, task, "a", [0.1, 0.2, 0.5, FAILED, 1], error=None)
    write_run(workspace, task, "=b", [FAILED, FAILED, 0, 1, 1], error="Worded any way.", cause="out of time")
    found = rows(client, f"{TARGET}&side=a:no-perception", "patients")
    assert [(row[0][-1], *row[1:4]) for row in found] == [
        ("3", "1", "-", "-"),
        ("1", "1", "0.200", "0.800"),
        ("2", "0", "0.500", "0.500"),
        ("0", "0", "0.100", "0.100"),
        ("4", "1", "1.000", "0.000"),
    ]
    assert len(rows(client, f"{TARGET}&side=a:no-perception&failure=any+failure", "patients")) == 1
    assert [row[1] for row in rows(client, "attempts?failure=infrastructure", "attempts")] == [
        "a:no-perception"
    ]
    # The attempt that was lost and made again is no failure.
    assert len(rows(client, "attempts?side=a:no-perception&failure=any+failure", "attempts")) == 1
    exported = csv_rows(client.get(f"{TARGET}&side=%3Db:no-perception&failure=any+failure&csv=1").text)
    assert [(row["subject"], row["side"]) for row in exported] == [
        (subject, "'=b:no-perception") for subject in ("1000", "1001")
    ]


def test_long_lists_come_in_pages(workspace, client):
    task = write_task(workspace, {"death": [0, 1] * 60})
    write_run(workspace, task, "a", np.linspace(0, 1, 120).tolist())
    pages = [rows(client, f"{TARGET}&page={number}", "patients") for number in (1, 2, 99)]
    assert list(map(len, pages)) == [100, 20, 20] and len({row[0] for page in pages for row in page}) == 120


def test_search_reads_messages_commands_and_output(workspace, client):
    task = write_task(workspace, {"death": [0, 1, 0, 1]})
    folder = write_run(workspace, task, "a", [0.5] * 4)
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": 'grep "Lactate" x'}}
    said = [
        {"message": "Severe ANÄMIE \ud83d"},
        {"message": "", "tool_calls": [call]},
        {
            "message": "",
            "tool_calls": [call],
            "observation": {"results": [{"source_call_id": "1", "content": "9.9 mmol"}]},
        },
    ]
    for line, step in zip((folder / "runs.jsonl").read_text().splitlines(), said, strict=False):
        path = folder / f"transcripts/{json.loads(line)['run_id']}.json"
        write_atomically(path, json.dumps({"steps": [step | {"source": "agent"}]}))
    for words, atoms in {
        "anämie": "0",
        '"lactate"': "21",
        "9.9 MMOL": "2",
        "tool_call_id": "",
        ".*": "",
    }.items():
        assert "".join(row[0][-1] for row in rows(client, f"attempts?words={words}", "attempts")) == atoms


def test_runs_on_an_earlier_build_are_not_shown_against_other_patients(workspace, client):
    task = write_task(workspace, {"death": [0, 1, 0, 1]})
    write_run(workspace, task, "a", [0.1, 0.9, 0.1, 0.9])
    patient = f"patient?task={task.name}&atom={task.content.atoms[0].atom}"
    assert rows(client, patient, "predictions")[0][2:4] == ["0.100", "0"]
    write_task(workspace, {"death": [1, 0, 1, 0]})
    for page in (patient, TARGET, "target?task=toy_deth@n4", f"patient?task={task.name}&atom=../../_content"):
        assert client.get(page).status_code == 404
    assert "earlier build" in client.get("").text


def test_a_replaced_build_shows_its_own_answers_and_nobody_elses_evidence(workspace, client):
    task = write_task(workspace, {"death": [0, 1, 0, 1]})
    folder = write_run(workspace, task, "old", [0.1, 0.9, 0.1, 0.9])
    with keeping_for_scoring(workspace, task.name):
        present = write_task(workspace, {"death": [1, 0, 1, 0]})
    write_run(workspace, present, "new", [0.7] * 4)
    first = json.loads((folder / "runs.jsonl").read_text().splitlines()[0])
    patient = f"patient?task={task.name}&atom={first['atom']}"
    assert [row[2:4] for row in rows(client, patient, "predictions")] == [["0.700", "1"]]
    assert rows(client, patient, "events")
    patient += f"&a={first['run_id']}"
    assert [row[2:4] for row in rows(client, patient, "predictions")] == [["0.100", "0"]]
    assert not rows(client, patient, "events")
    assert {row[3] for row in rows(client, f"{TARGET}&side=old:no-perception", "patients")} == {"0.100"}


def test_every_link_of_a_study_leads_to_a_page(workspace, client):
    write_study(workspace, size=6)
    assert sum(len(score_lines(table)) for table in tables(client.get("").text, "scores")) == 32
    seen, pending = set(), [client.base_url.join(page) for page in ("", "live", "attempts")]
    while pending:
        url = pending.pop()
        kind = url.path, url.params.get("target"), url.params.get("side", "")[:7], tuple(url.params)
        if kind not in seen:
            seen.add(kind)
            reply = client.get(url)
            assert reply.status_code == 200, url
            pending += [
                url.join(html.unescape(link)) for link in re.findall(r'<a href="([^"]*)"', reply.text)
            ]
    assert len(seen) > 40
    assert not workspace.results.read_text()


def test_a_staged_file_of_every_form_is_drawn(workspace, tmp_path):
    families = [
        family
        for family in list_families().values()
        if family.status != "deprecated" and family.kind != "table"
    ]
    forms = {
        (family.kind, family.protocol.format, family.kind == "pixels" and family.id): family
        for family in families
    }
    for family in forms.values():
        source = write_family(family.id, tmp_path / family.id, Patient(1))
        staged = stage(family, source, tmp_path / "data" / family.id, "0")
        reference = {"path": staged.path.relative_to(tmp_path), "family": family.id, "end_hours": -1}
        shown = show_file(workspace, tmp_path, reference)
        if family.kind == "pixels":
            image = Image.open(io.BytesIO(base64.b64decode(shown.image.partition(",")[2])))
            assert np.ptp(np.asarray(image)) > 50, family.id
        else:
            assert shown.figures and "nan" not in shown.figures[0].svg, family.id
    staged.path.write_bytes(b"damaged")
    assert show_file(workspace, tmp_path, reference).problem


def test_a_recordings_channels_share_one_clock():
    early, late = (
        Series(name, np.array(seconds), np.array([1.0, 2.0]), "")
        for name, seconds in {"early": [0.0, 50.0], "late": [50.0, 100.0]}.items()
    )
    (figure,) = recording("file", [early, late], 2, 100)
    lines = [re.findall(r"[ML]([\d.]+),", d) for d in re.findall(r'<path d="([^"]*)" class="c0"', figure.svg)]
    assert lines[0][1] == lines[1][0] != lines[1][1]


def test_only_the_first_channels_of_very_many_are_drawn():
    endless = itertools.repeat(Series("lead", np.arange(3.0), np.arange(3.0), "mV"))
    (figure,) = recording("file", endless, 5000, 2)
    assert figure.svg.count(">lead<") == 32 and "The first 32 of 5,000 channels" in figure.svg


def test_a_removed_atom_is_explained(workspace, client):
    task = write_task(workspace, {"death": [0, 1, 0, 1]})
    write_run(workspace, task, "a", [0.5] * 4)
    shutil.rmtree(workspace.tasks / "no-perception")
    assert (
        "Build the task again"
        in client.get(f"patient?task={task.name}&atom={task.content.atoms[0].atom}").text
    )


def test_a_long_signal_keeps_its_peaks_and_gaps():
    values = np.zeros(1_000_000)
    values[123_456], values[900_001], values[400_000:500_000] = 7, -3, np.nan
    reduced = envelope(Series("", np.arange(1e6), values, ""))
    times, drawn = reduced.seconds, reduced.values
    assert len(drawn) < 2000 and (np.nanmin(drawn), np.nanmax(drawn)) == (-3, 7)
    assert np.isnan(drawn[(times > 402_000) & (times < 498_000)]).all()
