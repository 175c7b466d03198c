"""Streams the tables of a PostgreSQL database, in transactions that cannot write.

Every value comes as the text that an export would hold, so that one set of rules reads files and databases.
"""

import functools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.extras import install_command
from medomni.core.storage.readers import BATCH_ROWS, Header, RowFilter

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

_SETTINGS = (
    "SET TRANSACTION READ ONLY",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL extra_float_digits = 1",
    "SET LOCAL synchronize_seqscans = off",  # Or a scan can begin in the middle of its table.
)
_RELATIONS = """
    SELECT nspname::text, relname::text, nspname = ANY (current_schemas(false)),
        ARRAY(SELECT attname::text FROM pg_attribute
              WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
    ORDER BY 1, 2
"""
# It differs after any commit. What lies on another server can change unseen, so then it always differs.
_MOMENT = """
    SELECT concat(pg_postmaster_start_time(), txid_current_snapshot(),
        (SELECT clock_timestamp() FROM pg_foreign_table LIMIT 1))
"""


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Database:
    url: str  # It holds no password: libpq finds that by itself.

    def __str__(self) -> str:
        return self.url

    @contextmanager
    def reading(self, what: object) -> Iterator["Cursor"]:
        try:
            from adbc_driver_manager import Error
            from adbc_driver_postgresql import dbapi
        except ImportError:
            raise MedOmniError(f"A database needs its driver. Run `{install_command('postgres')}`.") from None
        try:
            connection = dbapi.connect(self.url)
        except Error as error:
            raise MedOmniError(
                f"{self} cannot be reached: {_cause(error)}. Check the address. "
                "A password belongs in ~/.pgpass or in PGPASSWORD."
            ) from None
        try:
            with connection, connection.cursor() as cursor:
                for setting in _SETTINGS:
                    cursor.execute(setting)
                yield cursor
        except (Error, OSError) as error:  # Arrow raises the second for a stream that breaks.
            raise MedOmniError(
                f"{what} cannot be read: {_cause(error)}. Try again, or ask the database's administrator."
            ) from None

    def rows(self, query: str, what: object = None) -> list[tuple[Any, ...]]:
        with self.reading(what or self) as cursor:
            cursor.execute(query)
            return cursor.fetchall()

    def relations(self) -> list["Relation"]:
        """Every table and view, also those that the user may not read, which must not pass for absent."""
        return [
            Relation(self, schema, name, is_on_path, Header(tuple(columns)))
            for schema, name, is_on_path, columns in self.rows(_RELATIONS)
        ]

    def contents(self, relations: Collection["Relation"]) -> list["Content"]:
        """Each table's size and checksum now. The server reads them once, and again only after a commit."""
        ((moment,),) = self.rows(_MOMENT)
        return [_content(relation, moment) for relation in relations]


def _cause(error: Exception) -> str:
    return " ".join(str(error).partition("Query was:")[0].split()).rstrip(".")


@dataclass(frozen=True)
class Content:
    bytes: int  # As text.
    checksum: str  # Whatever the order of the rows.


@dataclass(frozen=True)
class Relation:
    """A table or a view."""

    database: Database
    schema: str
    name: str
    is_on_search_path: bool
    header: Header

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return f"{_quoted(self.schema)}.{_quoted(self.name)}"

    def require_readable(self) -> None:
        self.database.rows(f"SELECT 1 FROM (SELECT * FROM {self.sql} LIMIT 0) t", self)

    def batches(self, wanted: Collection[str], only: RowFilter | None = None) -> Iterator[pl.DataFrame]:
        """Stream the rows, with lower-case column names. A column that the table lacks is null."""
        written, names = dict(zip(self.header.columns, self.header.names, strict=True)), sorted(wanted)
        cells = (f"NULLIF({_quoted(written[n])}::text, '')" if n in written else "NULL::text" for n in names)
        columns = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells))
        with self.database.reading(self) as cursor:
            cursor.execute("SET LOCAL max_parallel_workers_per_gather = 0")  # They would shuffle the rows.
            cursor.execute(f"SELECT {columns} FROM {self.sql}")
            try:
                for block in cursor.fetch_record_batch():
                    for rows in pl.DataFrame(block.rename_columns(names)).iter_slices(BATCH_ROWS):
                        yield rows.filter(only.keeps(rows[only.column])) if only else rows
            except GeneratorExit:
                cursor.adbc_cancel()  # Or closing would wait for the rest of the table.
                raise


@functools.lru_cache(maxsize=1024)
def _content(relation: Relation, moment: str) -> Content:
    ((size, count, total),) = relation.database.rows(
        "SELECT coalesce(sum(octet_length(line)), 0)::int8, count(*), sum(hashtextextended(line, 0))::text "
        f"FROM (SELECT ROW(t.*)::text AS line FROM {relation.sql} t) lines",
        relation,
    )
    return Content(size, f"{relation.header.names}:{count}:{total}")
