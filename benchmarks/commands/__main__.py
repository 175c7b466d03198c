"""Times every command and its Python function, and prints a Markdown table for each group of them."""

import argparse
import random
import sys
import time

from benchmarks.commands.groups import GROUPS
from benchmarks.commands.table import LEGEND, table
from benchmarks.commands.timing import INTERFACES, time_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    chosen = parser.add_mutually_exclusive_group()
    chosen.add_argument("--trial", action="store_true", help="Only each group's smallest size.")
    chosen.add_argument("--sizes", type=int, nargs="+", help="In place of a group's own, in its unit.")
    options, failures = parser.parse_args(), []
    print(f"{LEGEND} The seed is {options.seed}.", flush=True)
    for name in options.groups:
        group = GROUPS[name]
        sizes = options.sizes or group.sizes[: 1 if options.trial else None]
        start = time.monotonic()
        timings = [time_size(group, size, options.seed, options.interfaces) for size in sizes]
        print(f"{name} took {time.monotonic() - start:.0f} s.", file=sys.stderr)
        print(f"\n`{name}`: {group.about}\n\n{table(group, timings)}", flush=True)
        failures += [f"{name}, at {timing.size:,}: {title}" for timing in timings for title in timing.failed]
    if failures:
        raise SystemExit("\n".join(["These failed; the causes are above.", *failures]))


if __name__ == "__main__":
    main()
