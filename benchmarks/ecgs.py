"""Intervals, axis, voltage and ST levels of PTB-XL's ECGs, beside the same measurements by NeuroKit2."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.inputs import PEERS, environment_with, parser_of
from benchmarks.measure import measure, middle
from benchmarks.workspaces import Home, heading, row
from medomni.core.ranking import auc

TASK = "ptb-xl_diagnosis@fold10"
# Each measurement, with the cardiologists' statements that it should tell from the rest.
TELLS = {"heart_rate": "STACH", "pr": "1AVB", "qrs": "CLBBB|CRBBB", "sokolow_lyon": "LVH"}
IN_PYTHON = """
import json, os, sys
from pathlib import Path
from medomni.core.workspace import Workspace
from medomni.perception.measuring import outputs_of
root, headers, out = map(Path, sys.argv[1:])
calls = [("ecg-12lead-500hz-mv__intervals", header) for header in headers.read_text().splitlines()]
found = [one.labels.items if one.labels else () for one in outputs_of(Workspace.open(), root, calls)]
out.write_text(json.dumps([{item.label: item.value for item in items} for items in found]))
"""


def quality(measured: Path, statements: pl.Series) -> str:
    """Each AUROC is among the ECGs that got the measurement."""
    records, parts = json.loads(measured.read_text()), []
    for name, codes in TELLS.items():
        values = np.array([record.get(name, np.nan) for record in records])
        known, truth = np.isfinite(values), statements.str.contains(f"'({codes})'").to_numpy()
        parts.append(f"{name} of {known.mean():.0%}, AUROC {auc(values[known], truth[known]):.3f}")
    return "; ".join(parts)


def repeated(records: pl.DataFrame, copies: int, out: Path) -> pl.DataFrame:
    """Each copy has a comment of its own in its header, so that no reply is taken from the cache."""
    headers = []
    for copy in range(copies):
        (out / str(copy)).mkdir(parents=True)
        for source in map(Path, records["header"]):
            headers.append(out / str(copy) / source.name)
            headers[-1].write_text(f"{source.read_text().rstrip()}\n# copy {copy}\n")
            shutil.copyfile(source.with_suffix(".dat"), headers[-1].with_suffix(".dat"))
    return pl.concat([records] * copies).with_columns(header=pl.Series(map(str, headers)))


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--ecgs", type=int, default=2_000, help="at most")
    parser.add_argument("--copies", type=int, default=1, help="of those; with more, only Python is timed")
    options = parser.parse_args()
    root = Path(os.environ["MEDOMNI_TEST_DATA"], "ptb-xl").resolve()
    records = pl.read_csv(root / "ptbxl_database.csv", infer_schema=False)
    records = records.select("scp_codes", header=f"{root}/" + pl.col("filename_lr") + ".hea")
    records = records.filter(pl.Series(map(os.path.exists, records["header"]))).head(options.ecgs)
    with tempfile.TemporaryDirectory() as scratch:
        home, headers, out = Home(Path(scratch, "home")), Path(scratch, "headers"), Path(scratch, "out")
        if options.copies > 1:
            root = Path(scratch, "copies").resolve()
            records = repeated(records, options.copies, root)
        headers.write_text("\n".join(records["header"]))
        title = f"{len(records):,} ECGs. The AUROCs are for {', '.join(TELLS.values())}"
        heading(title.replace("|", " or "), "the first")
        peer = None
        if options.copies == 1:
            python = environment_with("neurokit2", "neurokit2==0.3.0", "wfdb") / "python"
            peer = measure(
                python, PEERS / "neurokit_intervals.py", headers, out, env={"OPENBLAS_NUM_THREADS": 1}
            )
            row(f"NeuroKit2: {quality(out, records['scp_codes'])}", peer)
        program = sys.executable, "-c", IN_PYTHON, root, headers, out
        homes = (Path(scratch, str(n)) for n in range(3 if peer else 1))  # Each with an empty cache.
        ours = middle(measure(*program, env={"MEDOMNI_HOME": own}) for own in homes)
        row(f"`intervals`, by Python: {quality(out, records['scp_codes'])}", ours, peer)
        if peer:
            home.studio("data", "connect", "ptb-xl", "--path", root)
            home.studio("task", "build", TASK)
            arm = home.bench("run", "--task", TASK, "--model", "gbm", "--arm", "encoders")
            row("The command, which runs every encoder and then fits five targets", arm, peer)


if __name__ == "__main__":
    main()
