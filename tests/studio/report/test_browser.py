"""The viewer and the report in Chromium, over runs that the real runner made."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from medomni.bench.mock_model import MockModel, Turn
from medomni.bench.run import run
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.report.write import write_report
from tests.bench.built import EVENTS_HEADER, write_task
from tests.bench.scoring.recorded import NOT_RUN, write_run
from tests.studio.report.browser import chromium, watched_page
from tests.studio.report.reading import MARKUP, svg_texts
from tests.studio.report.study import ARMS, write_study

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)

NAME = "<img src=x onerror=alert(1)>"
ENCODER = "clinical-measurement-irregular__lab-trends"
ENCODE = f"""python -c 'import json, urllib.request
body = json.dumps(dict(encoder_id="{ENCODER}", path="events.csv")).encode()
print(urllib.request.urlopen("http://perception:8899/encode", body).read())'"""


def script(request):
    """By the patient's RISK: a right answer, a wrong one, one that is no number, and none."""
    turns = [Turn(text=MARKUP, bash="cat data/events.csv")]
    if "## Encoders" in "".join(request.texts):
        turns.append(Turn(bash=ENCODE))
    for risk, answer in {"0": "0.1", "1": "0.3", "2": "high"}.items():
        if f"RISK,Risk,{risk}" in "".join(request.texts):
            turns.append(
                Turn(bash=f"printf 'target,prediction\ndeath,{answer}\n' > submission/predictions.csv")
            )
    return turns[request.turn] if request.turn < len(turns) else Turn(text="Done.")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def viewed(browser, tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("viewed"))
    note = MARKUP.replace('"', '""')
    evidence = [
        {"events.csv": f'{EVENTS_HEADER}-30,NOTE,Note,,,"{note}"\n-1,RISK,Risk,{risk},,\n'}
        for risk in range(4)
    ]
    task = write_task(workspace, {"death": [0, 1, 0, 1]}, evidence=evidence, arms=ARMS)
    with MockModel(script) as mock:
        config = {"kind": "agent", "name": "mock", "model": "openai/m", "route": "local"}
        (workspace.home / "mock.yaml").write_text(json.dumps(config | {"settings": {"api_base": mock.url}}))
        run(workspace, select(workspace, task=task.name), agent=workspace.home / "mock.yaml", arms=ARMS)
    write_run(workspace, task, NAME, [0.5] * 4, arm=None)
    command = [Path(sys.executable).with_name("medomni"), "studio", "view"]
    environment = os.environ | {"MEDOMNI_HOME": str(workspace.home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield workspace, task, server.stdout.readline().removeprefix("Open ").strip()
        finally:
            server.send_signal(signal.SIGINT)


def test_from_the_table_down_to_a_transcript(browser, viewed):
    assert viewed[2].startswith("http://127.0.0.1:")
    with watched_page(browser) as page:
        page.goto(viewed[2])
        expect(page.get_by_role("link", name=NAME)).to_be_visible()
        page.get_by_role("link", name="mock:encoders").click()
        expect(page.locator(".patients .tag")).to_have_text(["invalid answer", "no answer"])
        page.get_by_label("Failure").select_option("no answer")
        expect(page.locator(".patients a")).to_have_count(1)
        page.get_by_label("Failure").select_option("")
        expect(page.locator(".patients a")).to_have_count(4)
        page.locator(".patients a").nth(2).click()

        first, second = (page.locator(".transcript").nth(place) for place in (0, 1))
        expect(first.locator("h2")).to_have_text("mock:encoders predicted 0.3; the answer is 1")
        expect(second.locator("h2")).to_contain_text("mock:no-perception")
        expect(first.locator("pre").first).to_have_text("cat data/events.csv")
        expect(first.locator("pre").nth(1)).to_contain_text("-1,RISK,Risk,1")
        expect(first.locator(".step").last).to_contain_text(re.compile(f"{ENCODER} (not )?healthy"))
        expect(first.locator(".agent .said").first).to_have_text(MARKUP)
        expect(page.locator(".events .said").last).to_have_text(MARKUP)
        expect(page.locator("#timeline svg").first).to_contain_text("NOTE (1)")
        expect(page.locator("img, #planted")).to_have_count(0)

        page.locator(".predictions").get_by_role("link", name="second").click()
        expect(second.locator("h2")).to_contain_text(NAME)
        page.get_by_role("link", name="Search and failures").click()
        page.get_by_label("Transcripts that hold").fill("risk,risk,2")
        page.get_by_role("button", name="Search").click()
        expect(page.locator("mark")).to_have_text(["RISK,Risk,2"] * 2)


def test_the_live_page_follows_a_run(browser, viewed):
    workspace, task, url = viewed
    with watched_page(browser) as page:
        page.goto(f"{url}live")
        page.evaluate("window.isSamePage = true")
        progress = page.locator(".progress tr", has_text="slow")
        write_run(workspace, task, "slow", [0.5, NOT_RUN, NOT_RUN, NOT_RUN])
        expect(progress).to_contain_text("1 of 4")
        write_run(workspace, task, "slow", [NOT_RUN, 0.5, 0.5, 0.5])
        expect(progress).to_contain_text("4 of 4")
        assert page.evaluate("window.isSamePage")


def test_the_report_stands_alone_on_a_dark_phone_and_saves_its_figures(browser, workspace, tmp_path):
    written = write_report(workspace, write_study(workspace))
    figures = list(written.parent.glob("figures/*"))
    alone = written.rename(tmp_path / "alone.html")
    with watched_page(
        browser, offline=True, color_scheme="dark", viewport={"width": 360, "height": 700}
    ) as page:
        page.goto(alone.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        cut_off = """[...document.querySelectorAll("svg text:not([transform])")].filter(text => {
            const box = text.getBBox(), frame = text.ownerSVGElement.viewBox.baseVal;
            return box.x < 0 || box.x + box.width > frame.width || box.y + box.height > frame.height;
        }).map(text => text.textContent)"""
        assert page.evaluate(cut_off) == []
        shown = "[...document.querySelectorAll('svg')].filter(svg => svg.checkVisibility())"
        assert page.evaluate(f"{shown}.map(svg => svg.viewBox.baseVal.width)") == [360] * len(figures)
        page.set_viewport_size({"width": 1200, "height": 700})
        assert page.evaluate(cut_off) == []
        paper = page.locator("#cost rect.paper")
        expect(paper).to_have_css("fill", "rgb(20, 24, 30)")
        with page.expect_download() as download:
            page.locator("#cost button").click()
        assert svg_texts(download.value.path()) == svg_texts(written.parent / "figures/cost.svg")
        page.emulate_media(media="print")
        expect(paper).to_have_css("fill", "rgb(255, 255, 255)")
