import itertools
from pathlib import Path

import polars as pl
import pytest

from medomni.core.contracts.dataset import DatasetPackage
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.loading.copy import Copy
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.loader import load
from medomni.core.loading.package import Package


@pytest.fixture
def load_rows(tmp_path):
    """Loads one table, `rows`, of subjects 1 to 400 or the given `ids`. `rows` may instead write the file."""
    numbers = itertools.count()

    def load_rows(rows, events, *, ids=range(1, 401), package=(), copy=(), more=(), **table):
        folder = tmp_path / str(next(numbers))
        (folder / "out").mkdir(parents=True)
        pl.DataFrame({"id": list(ids)}).write_csv(folder / "people.csv")
        tables = {"people": {"file": "people"}, "rows": {"file": "rows", "events": events, **table}}
        for name, (its_rows, fields) in dict(more).items():
            pl.DataFrame(its_rows).write_csv(folder / f"{name}.csv")
            tables[name] = {"file": name, **fields}
        if callable(rows):
            rows(folder)
        else:
            text = [{name: None if cell is None else str(cell) for name, cell in row.items()} for row in rows]
            pl.DataFrame(text, dict.fromkeys(text[0], pl.String)).write_csv(folder / "rows.csv")
        config = DatasetPackage(
            description="", subjects="people", subject="id", tables=tables, **dict(package)
        )
        opened = Copy(Package("ward", Path(), config), DatasetCopy(path=folder, **dict(copy)))
        load(opened, folder / "out")
        return Loaded(EventTable("ward", folder / "out", opened))

    return load_rows


class Loaded:
    def __init__(self, table):
        self.report, self.doubts, self.events = table.report, table.doubts, table.scan().collect()
        self.account = next(one for one in self.report.tables if one.table == "rows")

    def by_subject(self, code, column="time"):
        return dict(self.events.filter(code=code).select("subject_id", column).rows())
