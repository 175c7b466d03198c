"""The least that a program could do with the same files. Each is a whole process, as a command is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Floor:
    name: str
    program: str


def _for_each(name: str, pattern: str, modules: str, work: str) -> Floor:
    found = f"[f for f in glob.glob({pattern!r}, recursive=True) if os.path.isfile(f)]"
    return Floor(name, f"import glob, os, {modules}\nfiles = {found}\nassert files\nfor f in files: {work}")


def scan(what: str, pattern: str) -> Floor:
    batches = f"polars.scan_parquet({pattern!r}).collect_batches()"
    return Floor(f"scan {what}", f"import polars\nfor _ in {batches}: pass")


def parse_csv(what: str, pattern: str) -> Floor:
    work = "[0 for _ in polars.scan_csv(f, infer_schema=False).collect_batches()]"
    return _for_each(f"parse {what}", pattern, "polars", work)


def parse_json_lines(what: str, pattern: str) -> Floor:
    return _for_each(f"parse {what}", pattern, "json", "[json.loads(line) for line in open(f, 'rb')]")


def parse_yaml(what: str, pattern: str) -> Floor:
    return _for_each(f"parse {what}", pattern, "yaml", "yaml.load(open(f, 'rb'), yaml.CSafeLoader)")


def hash_files(what: str, pattern: str) -> Floor:
    return _for_each(f"hash {what}", pattern, "hashlib", "hashlib.file_digest(open(f, 'rb'), 'sha256')")


def copy(what: str, folder: str) -> Floor:
    return Floor(
        f"copy {what}", f"import shutil, tempfile\nshutil.copytree({folder!r}, tempfile.mktemp(dir='.'))"
    )


START = Floor("start Python", "pass")
POLARS = Floor("import polars", "import polars")
EVENTS = scan("the events", "home/cache/events/*/data/data/**/*.parquet")
RECORDS = parse_json_lines("the records", "home/runs/*/*.jsonl")
