"""Building and checking a cohort for models, on a small event table and a large one; and the 33 dummy tasks.

The floor only reads the event table. `--before` names the command of another release, as a peer.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.gen_meds import generate
from benchmarks.inputs import kept, parser_of
from benchmarks.measure import measure
from benchmarks.workspaces import WAYS, Home, heading, row
from medomni.core.workspace import Workspace
from tests import clinic

TASK = "clinic_death@models"
COHORT = '{{version: "1.0", anchor: {{event: {event}, pick: first, plus: 24h}}, select: {{{select}}}}}'
READ_ONLY = """
import sys, polars
for batch in polars.scan_parquet(sys.argv[1] + "/data/**/*.parquet").collect_batches():
    pass
"""


def time_cohort(scratch: Path, source: Path, files: dict[str, str], options: argparse.Namespace) -> None:
    def connected(home: Home, select: str) -> Home:
        event = "ADMISSION" if "package.yaml" in files else "HOSPITAL_ADMISSION//*"
        cohort = COHORT.format(event=event, select=f"n: {options.patients}, balance: false{select}")
        home.write("clinic", files | {"tasks/clinic_death/cohorts/models.yaml": cohort})
        home.studio("data", "connect", "clinic", "--path", source)
        home.studio("data", "load", "clinic")
        return home

    homes = {way: connected(Home(scratch / way), ", sample: 200") for way in WAYS}
    table = next(homes[WAYS[0]].folder.glob("cache/events/*/data"), source)
    peer = floor = measure(sys.executable, "-c", READ_ONLY, table)
    if options.before:
        # Release 0.3.0 has no `sample`, and its build runs no check.
        old = connected(Home(scratch / "before", options.before), "")
        both = old.studio("task", "build", TASK) + old.studio("task", "check", TASK)
        peer = row("The other release: build, then check", both)
    row("Floor: polars only reads the events", floor, peer)
    for way, home in homes.items():
        row(f"Build and check through {way}", home.step("build", TASK, way), peer)
    row("The same again", home.step("build", TASK, way), peer)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--patients", type=int, default=20_000, help="In the cohort.")
    parser.add_argument("--subjects", type=int, default=100_000, help="With 1,000 events each; 0 for none.")
    parser.add_argument("--scattered", action="store_true", help="Deal those out to shards at random.")
    parser.add_argument("--before", type=Path)
    parser.add_argument("--smoke", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    peer, listed = "the other release's" if options.before else "the floor", options.patients * 3 // 2
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        clinic.Clinic(Workspace.open(scratch / "home"), scratch / "clinic", listed)
        heading(f"A cohort of {options.patients:,} in a clinic of {listed:,}, with three raw rows each", peer)
        time_cohort(scratch / "small", scratch / "clinic", clinic.FILES, options)
        if subjects := options.subjects:
            shards, seed = max(1, subjects // 2_500), options.seed
            source = kept(
                f"meds-{subjects}-{seed}{'-scattered' * options.scattered}",
                lambda out: generate(out, subjects, seed, shards, scattered=options.scattered),
            )
            files = {name: text for name, text in clinic.FILES.items() if name != "package.yaml"}
            files["labels.yaml"] = files["labels.yaml"].replace("DISCHARGE", "HOSPITAL_DISCHARGE//*")
            heading(f"The same in MEDS data of {subjects:,} subjects, with 1,000 events each", peer)
            time_cohort(scratch / "large", source, files, options)
        if options.smoke:
            heading("The set smoke-dummy", "the first")
            build = ("task", "build", "--set", "medomni-bench/smoke-dummy")
            cold = row("Cold", Home(scratch / "smoke").studio(*build))
            row("Warm", Home(scratch / "smoke").studio(*build), cold)


if __name__ == "__main__":
    main()
