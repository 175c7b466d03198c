"""Building a large cohort in one arm and in two, and the 33 dummy tasks, each cold and then warm.

MEDOMNI_TEST_DATA names the folder of open datasets. The floor is `cp -al`, which only links what was built.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.measure import Measured, installed, measure

TEMPLATE = "vitaldb_icu-stay"
COHORT = '{{version: "1.0", anchor: {{event: SURGERY_END}}, input: {{codes: "*"}}, select: {select}}}'


def report(name: str, result: Measured) -> None:
    print(f"| {name} | {result.seconds:.2f} | {result.cpu_seconds:.2f} | {result.peak_mb:,.0f} |", flush=True)


def studio(home: Path, *arguments: object) -> Measured:
    return measure(installed("medomni"), "studio", *arguments, env={"MEDOMNI_HOME": home})


def time_cohort(home: Path, patients: int, arms: tuple[str, ...]) -> None:
    studio(home, "data", "connect", "vitaldb", "--path", Path(os.environ["MEDOMNI_TEST_DATA"], "vitaldb"))
    studio(home, "data", "load", "vitaldb")
    cohort = home / f"content/datasets/vitaldb/tasks/{TEMPLATE}/cohorts/large.yaml"
    cohort.parent.mkdir(parents=True)
    cohort.write_text(COHORT.format(select=f"{{n: {patients}, balance: false}}"))
    build = ("task", "build", f"{TEMPLATE}@large", "--no-training", *(f"--arm={arm}" for arm in arms))
    name = f"{patients:,} patients, {' and '.join(arms)}"
    report(name, studio(home, *build))
    report("... again, over the last build", studio(home, *build))
    report("... floor", measure("cp", "-al", home / "tasks", home / "linked"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs="*", default=[20, 5000])
    parser.add_argument("--smoke", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    print("| Build | Wall s | CPU s | Peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for patients in options.patients:
            for arms in (("no-perception",), ("no-perception", "encoders")):
                time_cohort(Path(scratch, f"{patients}-{len(arms)}"), patients, arms)
        for state in ("cold", "warm") if options.smoke else ():
            smoke = studio(Path(scratch, "smoke"), "task", "build", "--set", "medomni-bench/smoke-dummy")
            report(f"smoke-dummy, {state}", smoke)


if __name__ == "__main__":
    main()
