"""The commands of Studio's tools."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from medomni.core.cli.output import note, print_table
from medomni.core.cli.registry import AsJson, Commands
from medomni.core.errors import MedOmniError
from medomni.studio.cli.tasks import Dataset, show

if TYPE_CHECKING:
    from medomni.studio.tools import Tool

commands = Commands()

Out = Annotated[Path | None, typer.Option(help="A folder for what it writes; by default in the workspace.")]
SetOrTask = Annotated[str, typer.Argument(help="<benchmark>/<set>, or <template>@<cohort>.")]
Run = Annotated[str, typer.Argument(help="A run's folder, or its agent or model; by default the latest.")]
Encoder = Annotated[str, typer.Argument(help="A name or id from `medomni perception encoders`.")]
ToolName = Annotated[str, typer.Argument(help="A name from `medomni studio tools`.")]
Options = Annotated[list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="The tool's own.")]


def run_tool(tool: "Tool", subject: str, out: Path | None, as_json: bool) -> None:
    from medomni.core.workspace import Workspace

    findings = tool.run(Workspace.open(), subject, out and out.expanduser())
    show(findings, as_json)
    if findings.failure:
        raise MedOmniError(findings.failure)


@commands.add("studio tools")
def tools(as_json: AsJson = False) -> None:
    """List the tools of MedOmni and of installed plug-ins."""
    from medomni.core import plugins
    from medomni.studio.tools import option_names

    rows = [
        {
            "tool": name,
            "kind": getattr(tool, "kind", None),
            "options": ", ".join(option_names(tool)),
            "summary": (tool.__doc__ or "").strip().partition("\n")[0],
        }
        for name, tool in plugins.load_all("tools").items()
    ]
    print_table(rows, as_json=as_json)


@commands.add("studio tool")
def tool(
    name: ToolName,
    subject: Annotated[str, typer.Argument(help="The dataset, task, set, run or file to work on.")] = "",
    options: Options = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Run any registered tool, a plug-in's too."""
    from medomni.studio.tools import make_tool

    run_tool(make_tool(name, options or ()), subject, out, as_json)


@commands.add("studio check")
def check(
    name: ToolName,
    subject: Annotated[
        str | None, typer.Argument(help="Try it on this, in your workspace; by default on generated data.")
    ] = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Run a tool, and check that it follows the interface and writes only to the workspace or --out."""
    from medomni.core.workspace import Workspace
    from medomni.studio.audit.tool_check import check_tool

    results = check_tool(Workspace.open(), name, subject, options or ())
    print_table([asdict(result) for result in results], as_json=as_json)
    if failed := [result.check for result in results if result.result == "FAIL"]:
        raise MedOmniError(f"{name} fails: {'; '.join(failed)}.")


@commands.add("studio survey")
def survey(
    dataset: Dataset,
    search: Annotated[str, typer.Option(help="Words that must all be in a code or its description.")] = "",
    top: Annotated[int, typer.Option(min=0, help="How many codes to show; 0 shows all.")] = 25,
    out: Annotated[Path | None, typer.Option(help="Also write codes.csv, with every code, here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a dataset's codes, families, time spans and counts."""
    from medomni.studio.datasets.survey import DatasetSurvey

    run_tool(DatasetSurvey(search, top), dataset, out, as_json)


@commands.add("studio census")
def census(name: SetOrTask, as_json: AsJson = False) -> None:
    """Show the families staged under each arm of a built set, and the spread of its answers."""
    from medomni.studio.datasets.census import Census

    run_tool(Census(), name, None, as_json)


@commands.add("studio relevance")
def relevance(
    template: Annotated[str, typer.Argument(help="A task template.")],
    streams: Annotated[
        list[str] | None, typer.Option("--stream", help="Data that bears on the question, such as ECG.")
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Write which families bear on a template. Scoring splits encoder use by this table."""
    from medomni.studio.proposals.relevance import Relevance

    run_tool(Relevance(tuple(streams or ())), template, out, as_json)


@commands.add("studio encoder-status")
def encoder_status(
    dataset: Annotated[str, typer.Argument(help="Only the families of this dataset's tasks.")] = "",
    as_json: AsJson = False,
) -> None:
    """Show which families have a working encoder, which need set-up, and which are planned."""
    from medomni.studio.audit.encoder_status import EncoderStatus

    run_tool(EncoderStatus(), dataset, None, as_json)


@commands.add("studio encoder-demo")
def encoder_demo(
    encoder: Encoder,
    file: Annotated[Path | None, typer.Option(help="Your own sample; by default a generated one.")] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Run an encoder on one sample, and draw the sample with what was found."""
    from medomni.studio.assets.encoder_demo import EncoderDemo

    run_tool(EncoderDemo(file), encoder, out, as_json)


@commands.add("studio testdata")
def testdata(encoder: Encoder, seed: int = 1, out: Out = None, as_json: AsJson = False) -> None:
    """Write a generated and an empty input for an encoder, with PROVENANCE.md."""
    from medomni.studio.assets.testdata import EncoderTestData

    run_tool(EncoderTestData(seed), encoder, out, as_json)


@commands.add("studio family-samples")
def family_samples(
    family: Annotated[str, typer.Argument(help="An id from `medomni studio encoder-status`.")],
    dataset: Annotated[str | None, typer.Option(help="Your copy to take them from; else generated.")] = None,
    count: Annotated[int, typer.Option(min=1, help="One for each patient.")] = 5,
    seconds: Annotated[
        float | None, typer.Option(min=1, help="By default 300, or a day of a series.")
    ] = None,
    accept_conditions: Annotated[
        bool, typer.Option("--accept-conditions", help="You meet the licence's conditions for samples.")
    ] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Write conforming excerpts of a family, where the dataset's policy allows samples."""
    from medomni.studio.assets.family_samples import FamilySamples

    run_tool(FamilySamples(dataset, count, seconds, accept_conditions), family, out, as_json)


@commands.add("studio tables")
def tables(
    name: Annotated[str, typer.Argument(help="A set or task; by default all that has been scored.")] = "",
    form: Annotated[Literal["terminal", "csv", "markdown", "latex"], typer.Option("--format")] = "terminal",
    out: Annotated[Path | None, typer.Option(help="Also write results.csv, .md and .tex here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the results table of the scored runs."""
    from medomni.core.workspace import Workspace
    from medomni.studio.report.tools.tables import ResultTables, as_text

    findings = ResultTables().run(Workspace.open(), name, out and out.expanduser())
    if as_json:
        show(findings, as_json)
        return
    print(as_text(findings.tables["results"], form), end="")
    for remark in findings.notes:
        note(remark)


@commands.add("studio build-sheet")
def build_sheet(name: SetOrTask, out: Out = None, as_json: AsJson = False) -> None:
    """Show what a set's build made, for each task, and write it as Markdown."""
    from medomni.studio.report.tools.build_sheet import BuildSheet

    run_tool(BuildSheet(), name, out, as_json)


@commands.add("studio progress")
def progress(
    run: Run = "",
    once: Annotated[bool, typer.Option("--once", help="Do not follow the run, even on a terminal.")] = False,
    as_json: AsJson = False,
) -> None:
    """Follow a run: atoms done and failed, cost, and time left."""
    import sys

    from medomni.core.workspace import Workspace
    from medomni.studio.report.tools.progress import Progress, follow

    if once or as_json or not sys.stdout.isatty():
        run_tool(Progress(), run, None, as_json)
        return
    for findings in follow(Workspace.open(), run):
        print("\x1b[H\x1b[J", end="")
        show(findings, as_json=False)


@commands.add("studio bench-health")
def bench_health(run: Run = "", as_json: AsJson = False) -> None:
    """Grade each encoder by its calls in a run. Exit 1 if one crashed."""
    from medomni.studio.report.tools.bench_health import BenchHealth

    run_tool(BenchHealth(), run, None, as_json)


@commands.add("studio diagrams")
def diagrams(
    description: Annotated[str, typer.Argument(help="A YAML file that describes the diagrams.")],
    out: Out = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if one is stale.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw diagrams as SVG files that also open in draw.io."""
    from medomni.studio.report.tools.diagrams import Diagrams

    run_tool(Diagrams(check), description, out, as_json)
