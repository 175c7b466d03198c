"""Keeping the cache, by the number of its entries."""

import random

from benchmarks.commands.floors import hash_files
from benchmarks.commands.steps import Group, Step
from medomni.core.cache import Cache

ENTRY_BYTES, HASH = 250_000, hash_files("the entries", "home/cache/events/*/data/*")


def prepare(folder, workspace, entries, seed):
    cache, rng, source = Cache(workspace), random.Random(seed), folder / "source"

    def fill(entry):
        (entry / "part").write_bytes(rng.randbytes(ENTRY_BYTES))

    source.touch()
    for number in range(entries):
        # Of the one kind that a cold start keeps.
        cache.folder("events", number, fill, [source] if number % 2 else [])
    source.unlink()


GROUP = Group(
    f"entries of {ENTRY_BYTES // 1000} kB. Half are stale, and the cold `gc` removes them.",
    "{:,} entries",
    (10, 100, 1_000),
    prepare,
    (
        Step("medomni cache status", "", "core.cache:Cache(workspace).entries()", HASH),
        Step("medomni cache verify", "", "core.cache:Cache(workspace).entries(verify=True)", HASH),
        Step("medomni cache gc", "", "core.cache:Cache(workspace).collect_garbage()", HASH),
    ),
)
