"""Inputs for an encoder's own tests, with where they came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from medomni import __version__
from medomni.core.families.reading import source_files
from medomni.core.files import file_sha256, write_atomically
from medomni.core.storage.outputs import OutputFolder
from medomni.core.workspace import Workspace
from medomni.perception.api import encode
from medomni.perception.refusals import NotRunnable
from medomni.studio.assets.encoders import cards_of, generated_input
from medomni.studio.report.tools.formats import as_markdown
from medomni.studio.tools import Encoder, Findings, Out, ToolKind

_NOT_RUN = "not run: the encoder needs set-up"
_PROVENANCE = """\
# Test inputs for {encoder}

MedOmni {release} generated these files. They hold no patient's data, and may be shared.
`medomni studio testdata {encoder} --seed {seed}` writes them again.

{inputs}
{files}"""


def _outcome(workspace: Workspace, encoder_id: str, path: Path) -> str:
    try:
        return "healthy" if encode(path, encoder_id, workspace=workspace).healthy else "unhealthy"
    except NotRunnable:
        return _NOT_RUN
    except Exception as error:  # The encoder's own code runs in this process.
        return f"crashed with {type(error).__name__}: {error}"


@dataclass(frozen=True)
class EncoderTestData:
    """Write a generated and an empty input for an encoder, with PROVENANCE.md."""

    kind: ClassVar[ToolKind] = "assets"
    example: ClassVar[str] = "pressure"
    seed: int = 1

    def run(self, workspace: Workspace, subject: Encoder, out: Out = None) -> Findings:
        cards, inputs, files = cards_of(workspace, subject), [], []
        output = OutputFolder(out or workspace.home / "testdata" / subject, "testdata", {}, ())
        with output.writing() as folder:
            for card in cards:
                sample = generated_input(workspace, card, folder / card.family, self.seed)
                empty = sample.with_stem("empty")
                empty.touch()
                files += [*source_files(sample), empty]
                inputs += [
                    {
                        "input": path.relative_to(folder).as_posix(),
                        "expected": expected,
                        "result": _outcome(workspace, card.id, path),
                    }
                    for path, expected in ((sample, "healthy"), (empty, "unhealthy"))
                ]
            sums = [{"file": f.relative_to(folder).as_posix(), "sha256": file_sha256(f)} for f in files]
            tables = {"inputs": as_markdown(inputs), "files": as_markdown(sums)}
            text = _PROVENANCE.format(encoder=subject, release=__version__, seed=self.seed, **tables)
            write_atomically(folder / "PROVENANCE.md", text)
        wrong = ", ".join(row["input"] for row in inputs if row["result"] not in (row["expected"], _NOT_RUN))
        failure = f"{subject} gave another result than expected for {wrong}. Mend it." if wrong else None
        return Findings({"inputs": inputs}, [f"Wrote them, and PROVENANCE.md, in {folder}"], failure)
