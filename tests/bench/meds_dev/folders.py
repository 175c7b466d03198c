"""Small datasets, labels and recipe folders for tests."""

import json
import zipfile
from datetime import datetime

import polars as pl

METADATA = {"description": "For a test.", "contacts": [{"name": "A test"}]}
SPLITS = {"train": range(12), "tuning": range(12, 16), "held_out": range(16, 22)}
TIME = datetime(2100, 1, 1)
AWKWARD = """a b'c"d $(touch pwned) `touch pwned`; e*[0] {x} é\\"""


def write_dataset(root):
    for split, subjects in SPLITS.items():
        events = pl.DataFrame({"subject_id": list(subjects)}).with_columns(time=TIME, code=pl.lit("A"))
        (root / "data" / split).mkdir(parents=True)
        events.write_parquet(root / "data" / split / "0.parquet")
    (root / "metadata").mkdir()
    rows = [(subject, split) for split, subjects in SPLITS.items() for subject in subjects]
    pl.DataFrame(rows, ["subject_id", "split"], orient="row").write_parquet(
        root / "metadata/subject_splits.parquet"
    )
    return root


def write_labels(root, *, every=3, withheld=()):
    for split, subjects in SPLITS.items():
        label = pl.when(split not in withheld).then(pl.col("subject_id") % every == 0)
        table = pl.DataFrame({"subject_id": list(subjects)})
        (root / split).mkdir(parents=True, exist_ok=True)
        table.with_columns(prediction_time=TIME, boolean_value=label).write_parquet(
            root / split / "0.parquet"
        )
    return root


def write_recipe(root, kind, name, commands, **files):
    """JSON is YAML. A keyword such as `requirements_txt` is a file beside it."""
    folder = root / f"{kind}s" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{kind}.yaml").write_text(json.dumps({"metadata": METADATA, "commands": commands}))
    for key, text in {"README_md": "For a test.", **files}.items():
        (folder / ".".join(key.rsplit("_", 1))).write_text(text)
    return folder


def write_wheel(folder, version):
    """A package `probe`, which no index has."""
    info, path = f"probe-{version}.dist-info", folder / f"probe-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("probe.py", f"VERSION = {version}\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: probe\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return f"./{path.name}\n"
