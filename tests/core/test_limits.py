"""Each limit on what is read gives a quick refusal, in little memory."""

import gzip

import pytest

from tests.capped import capped, refusal_of

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(39))
CONFIGS = {
    "size": ("# " + "x" * 2_000_000, "may hold 2,000,000 bytes"),
    "nesting": ("a: " + "[" * 1_000_000, "40 levels"),
    "aliases": (ALIASES, "over 100,000 values or 40 levels"),
    "long aliases": (f"a: &a {'x' * 10**6}\nb: [{'*a,' * 10**4}]", "over 10,000,000 characters"),
    "values": ("a: [" + "1," * 999_000 + "]", "over 100,000 values"),
}


@pytest.mark.parametrize("limit", CONFIGS)
def test_a_config(workspace, limit):
    text, message = CONFIGS[limit]
    (workspace.home / "workspace.yaml").write_text(text)
    assert message in capped("medomni", "cache", "status", megabytes=250, seconds=8)


def test_deep_json():
    reading = "from medomni.core.contracts.reading import parse_json"
    assert "nested too deeply" in refusal_of(f"{reading}; parse_json('[' * 10**7, None, 'x')", megabytes=250)


def test_huge_json(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(500_000_001)
    reading = "from medomni.core.contracts.reading import *; read_json_document(Path('huge.json'))"
    assert "may hold 500,000,000 bytes" in refusal_of(reading, cwd=tmp_path, megabytes=250)


def repeated(unit):
    """Four gigabytes in four megabytes."""
    return gzip.compress(unit * (4_000_000 // len(unit))) * 1000


HEAD = gzip.compress(b"id,name,drawn,storetime,result\n" + b"1,a,,,1\n" * 30)
TABLES = {
    "one line": (b"", b"x", "a row of over 2,000,000 bytes"),
    "a late long line": (HEAD, b"x", "a row of over 2,000,000 bytes"),
    "an open quote": (HEAD + gzip.compress(b'1,"'), b"1,a,,,1\n", "is each quote closed"),
    "a bomb": (HEAD, b"1," + b"a" * 1000 + b",,,1\n", "over 200 times its size"),
    "a bomb of empty lines": (HEAD, b"\n", "over 200 times its size"),
    "columns": (gzip.compress(b"id," * 30_000 + b"\n"), b"\n", "over 20,000 columns"),
}


@pytest.mark.parametrize("limit", TABLES)
def test_a_source_table(tmp_path, limit):
    head, unit, message = TABLES[limit]
    (tmp_path / "t.csv.gz").write_bytes(head + repeated(unit))
    reading = (
        "from medomni.core.storage.readers import *; path = Path('t.csv.gz')\n"
        "for _ in read_batches(path, read_header(path, ['id']), ['id', 'name']): pass"
    )
    assert message in refusal_of(reading, cwd=tmp_path)
