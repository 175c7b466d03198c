"""The dataset package: how a copy's files become events, and when each fact became known."""

import re
from datetime import datetime
from string import Template
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from medomni.core.contracts.base import Contract, Duration, Format, Name, OneOrMore
from medomni.core.contracts.event_table import Cause
from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import did_you_mean

Column = Annotated[str, AfterValidator(str.lower)]  # Headers are matched in any letter case.
Sql = Annotated[str, Field(min_length=1, description="A column, or an SQL expression on the row's columns.")]
Pattern = Annotated[
    str, Field(min_length=1, description="Text in which {column} stands for a column's value.")
]

STATIC = "static"
FILE_PREFIX = "FILE//"
_MOST_BLANKS = 4

TimeUnit = Literal["milliseconds", "seconds", "minutes", "hours", "days"]
SECONDS_IN: dict[TimeUnit, float] = {
    "milliseconds": 0.001,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86400,
}
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def placeholders(pattern: str) -> list[str]:
    return [name.lower() for name in PLACEHOLDER.findall(pattern)]


class Described(Contract):
    description: str
    unit: str | None = None


class Recording(Contract):
    """Makes a row of a `tree` a file of a family. `known` is the file's start; it is cropped when staged."""

    channels: dict[str, str] = Field(default_factory=dict, description="Source name to the family's.")
    scale: dict[str, float] = Field(default_factory=dict, description="By source name; replaces its unit.")
    if_supplied: bool = Field(False, description="Open the header, and skip files that lack the family.")
    margin: Duration = Field("0", description="How far the file's clock may be from the tables'.")
    lead: Duration | None = Field(
        None,
        description="Where `occurred` is the file's start: what it holds from longer than this before "
        "`known` is left out, as of an earlier wearer or a wrong clock.",
    )


class EventRule(Contract):
    """One event for each row. A column that no rule names is never loaded."""

    code: Pattern
    known: OneOrMore[Sql] = Field(
        min_length=1,
        description="When all that this event shows became known: the latest of these, or `static`. "
        "A row that lacks one of them is dropped and counted.",
    )
    occurred: Sql | None = Field(None, description="When it happened, if that differs.")
    delay: Name | None = Field(None, description="One of the package's `delays`, added to `known`.")
    where: Sql | None = None
    needs: OneOrMore[Column] = Field((), description="Rows where one of these is empty have no such event.")
    value: Sql | None = Field(
        None, description="Where this is text that is not a number, it becomes the text."
    )
    operator: Sql | None = Field(
        None,
        description="Gives <, <=, > or >= where `value` is only a bound; = or nothing where it is exact.",
    )
    no_answer: OneOrMore[float] = Field((), description="Values, such as 999, that give no event.")
    unit: Pattern | None = None
    text: Sql | None = None
    free_text: bool = Field(False, description="The text is prose, which could state an answer.")
    description: Pattern | None = Field(None, description="May use the code's columns and the dictionary's.")
    dictionary: Name | None = None
    once: bool = Field(False, description="Keep only a subject's earliest event with this code.")
    file: Recording | None = None
    for_each: dict[Column, Described] = Field(
        default_factory=dict, description="Repeats the rule for each column, as $column, where it is filled."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if STATIC in self.known and (len(self.known) > 1 or self.occurred or self.delay):
            raise ValueError("a static fact has no other time; remove it, or `static`.")
        if (self.operator or self.no_answer) and not self.value:
            raise ValueError("`operator` and `no_answer` need a `value`.")
        if self.code.startswith(FILE_PREFIX) != (self.file is not None):
            raise ValueError(f"a code {FILE_PREFIX}<family> and `file` go together.")
        return self

    @property
    def family(self) -> str:
        return self.code.removeprefix(FILE_PREFIX)

    def expanded(self) -> list["EventRule"]:
        def for_column(column: str, described: Described) -> EventRule:
            fields = {name: getattr(self, name) for name in ("code", "value", "operator", "text", "where")}
            filled = {k: Template(v).safe_substitute(column=column) for k, v in fields.items() if v}
            extra = {"needs": (*self.needs, column), "for_each": {}, **described.model_dump()}
            return self.model_copy(update=filled | extra)

        return [for_column(*item) for item in sorted(self.for_each.items())] or [self]


class Range(Contract):
    """The values that some codes can have. An event with any other is set aside and counted."""

    codes: OneOrMore[str] = Field(min_length=1, description="Whole codes, in which * stands for any text.")
    unit: OneOrMore[str] = Field(
        (),
        description="Spellings of the range's unit, in any letter case. An event with no unit is taken to "
        "be in it. One in a unit that none of its code's ranges names is set aside.",
    )
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`.")
        return self


class Ongoing(Contract):
    """Marks the stays that have not ended, where the source fills in an end all the same."""

    where: Sql = Field(description="On the table's own columns.")
    columns: OneOrMore[Column] = Field(min_length=1, description="These are read as empty in such rows.")


class Lookup(Contract):
    """Brings columns from the first row of the same subject in another table that has the same `on`."""

    table: Name
    on: OneOrMore[Column] = ()
    columns: OneOrMore[Column]
    latest: Column | None = Field(None, description="Take the row where this is greatest, and not the first.")


def _is_regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is not a regular expression: {error}.") from None
    return text


class Tally(Contract):
    """Each file of the tree is a table, and each class becomes a column: the number of its rows."""

    column: Column
    classes: dict[Column, OneOrMore[Annotated[str, AfterValidator(_is_regex)]]] = Field(
        description="Regular expressions for whole labels, in any letter case. "
        "A label of no class stops the load."
    )


class RowSource(Spelling):
    file: OneOrMore[str] = Field(
        (), description="Paths or globs without .csv, .csv.gz, .parquet or .xlsx; the first found."
    )
    module: Name = "core"
    subject: Column | None = Field(None, description="If this table names the subject column differently.")
    times: tuple[Column, ...] = Field(
        (), description="A value with no time of day means the end of that day."
    )
    dates: tuple[Column, ...] = Field((), description="Always the end of that day, even if written as 00:00.")
    midnight_days: tuple[Column, ...] = Field(
        (), description="Of `times`: every 00:00 here is only a day. Elsewhere the values show whether it is."
    )
    exact_times: tuple[Column, ...] = Field(
        (), description="Of `times` and `dates`: no midnight here is only a day, and no date a placeholder."
    )
    numbers: tuple[Column, ...] = ()
    empty: dict[Column, OneOrMore[str]] = Field(
        default_factory=dict,
        description="For a column, what is written for no value: unknown, -1, 1900-01-01.",
    )
    optional: tuple[Column, ...] = Field((), description="Columns that a copy may lack.")
    derived: dict[Column, Sql] = Field(
        default_factory=dict, description="From the table's and lookups' columns."
    )
    plain_tabs: bool = Field(
        False, description='If the file has tabs between columns, `"` is only a character.'
    )


def _is_tree(text: str) -> str:
    for name in placeholders(text):
        if not name.isidentifier():
            raise ValueError(f"{{{name}}} cannot name a column. Use letters, digits and _.")
    # Each one more multiplies the ways in which a long name can be tried.
    if any(len(re.findall(r"\*+|\{", part)) > _MOST_BLANKS for part in text.split("/")):
        raise ValueError(
            f"a name can hold at most {_MOST_BLANKS} of `*` and {{column}}. Join some as one `*`."
        )
    return text


class Table(RowSource):
    tree: OneOrMore[Annotated[str, AfterValidator(_is_tree)]] = Field(
        (),
        description="In place of `file`: a row for each file at a path such as ecg/*/p{subject_id}/*.hea, "
        "with the columns that it names, `path`, `header_start` and `header_seconds`. "
        "If it names no subject, the subject is found by the `on` of the first lookup.",
    )
    stacked: bool = Field(
        False,
        description="Each file of the `tree` is a table, whatever its ending. Their rows are read as one "
        "table, and gain the columns that the path names.",
    )
    comments: dict[Column, Annotated[str, Field(min_length=1)]] = Field(
        default_factory=dict,
        description="Columns from the comments in each file's header, each with the words that its comment "
        "begins with: `weeks: Gest. weeks`. A header that lacks one is damaged, unless that is `optional`.",
    )
    elapsed: tuple[Column, ...] = Field(
        (),
        description="Written as H:MM or H:MM:SS, also past 24 hours. Read as numbers of `time_unit`.",
    )
    clocks: dict[Column, Column] = Field(
        default_factory=dict,
        description="For a column of `times` or `dates`, the column that holds its time of day, such as "
        "14:30. The first is read as the two joined, or as the end of its day where the second is empty.",
    )
    required: bool = False
    visit: Column | None = Field(None, description="If this table names the visit column differently.")
    misleading_names: tuple[Column, ...] = Field(
        (), description="Named like a store time or an outcome, but not one: `task check` would doubt them."
    )
    vouched: dict[Column, Annotated[str, Field(min_length=10)]] = Field(
        default_factory=dict,
        description="Columns that the leak checks would doubt, each with your reason for trusting it. "
        "The report shows the reason.",
    )
    lookups: tuple[Lookup, ...] = ()
    ongoing: Ongoing | None = None
    expect: OneOrMore[Cause] = Field(
        (), description="Causes of doubt that are normal here. They are counted, and never stop a load."
    )
    tally: Tally | None = None
    events: tuple[EventRule, ...] = ()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.file) == bool(self.tree):
            raise ValueError("give `file` or `tree`, and not both.")
        if not self.tree and (self.tally or any(rule.file for rule in self.events)):
            raise ValueError("only the rows of a `tree` can be files, or have a `tally`.")
        if not self.tree and (self.stacked or self.comments):
            raise ValueError("`stacked` and `comments` need a `tree` that names the files.")
        if self.stacked and (self.comments or self.tally or any(rule.file for rule in self.events)):
            raise ValueError("`stacked` files are tables: remove `comments`, `tally` and `file`.")
        return self

    @model_validator(mode="after")
    def _joins_dates_to_clocks(self) -> Self:
        for date, clock in self.clocks.items():
            if date not in (*self.times, *self.dates):
                raise ValueError(f"`clocks` gives {date} a time of day, so list {date} under `times`.")
            if clock in (*self.times, *self.dates, *self.numbers, *self.elapsed):
                raise ValueError(
                    f"`clocks` reads {clock} as the time of day of {date}. Take it out of `times`, `dates`, "
                    f"`numbers` and `elapsed`, and name {date} alone in the rules."
                )
        return self

    @property
    def rules(self) -> list[EventRule]:
        return [rule for written in self.events for rule in written.expanded()]


class Dictionary(RowSource):
    """A table about codes, not patients."""

    key: dict[Column, Column] = Field(description="Its columns, each with the code's column that it equals.")


class Marker(Contract):
    file: str
    contains: str
    lacks: str | None = None
    key: str | None = Field(None, description="The file is JSON, and this key's value must equal `contains`.")


class Edition(Contract):
    """A copy is of the first edition whose every test it passes."""

    name: Name
    policy: Name = Field(description="A file in policies/.")
    marker: Marker | None = None
    subjects_sha256: str | None = Field(None, description="As `studio data check --json` gives it.")
    modules: tuple[Name, ...] | None = Field(None, description="The only modules that this edition has.")


class DatasetPackage(Spelling):
    """package.yaml"""

    description: str
    editions: tuple[Edition, ...] = ()
    modules: dict[Name, OneOrMore[str]] = Field(
        {"core": (".",)}, description="Globs of where in a copy each part can be."
    )
    subjects: Name = Field(
        description="The table that lists every subject; other rows are dropped and counted."
    )
    subject: Column
    person: Column | None = Field(
        None, description="In that table, where one person can be several subjects."
    )
    visit: Column | None = None
    origin: datetime | None = Field(
        None, description="A time that is a number counts from here. It stands for each subject's own start."
    )
    time_unit: TimeUnit = Field("seconds", description="Of times that are numbers.")
    timezone: str | None = Field(
        None, description="For times that carry an offset, unless the copy sets one."
    )
    real_dates: bool = Field(False, description="Dates are not shifted, so a split by date means something.")
    delays: dict[Name, Duration] = Field(default_factory=dict)
    ranges: tuple[Range, ...] = Field((), description="The first that fits an event's code and unit counts.")
    dictionaries: dict[Name, Dictionary] = Field(default_factory=dict)
    tables: dict[Name, Table]

    @property
    def sources(self) -> dict[str, RowSource]:
        """The dictionaries and the tables, by name."""
        return {**self.dictionaries, **self.tables}

    def subject_column(self, table: str) -> str:
        return self.tables[table].subject or self.subject

    def visit_column(self, table: str) -> str | None:
        return self.tables[table].visit or self.visit

    @property
    def seconds_in_unit(self) -> float:
        return SECONDS_IN[self.time_unit]

    @property
    def recordings(self) -> dict[str, Recording]:
        return {
            rule.family: rule.file for table in self.tables.values() for rule in table.events if rule.file
        }

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        def require(kind: str, name: str | None, known: dict[str, object] | set[str], place: str) -> None:
            if name is not None and name not in known:
                raise ValueError(f"{place} names the unknown {kind} {name!r}.{did_you_mean(name, known)}")

        require("table", self.subjects, set(self.tables), "subjects")
        for name, source in (self.tables | self.dictionaries).items():
            require("module", source.module, set(self.modules), name)
        for name, table in self.tables.items():
            for lookup in table.lookups:
                require("table", lookup.table, set(self.tables) - {name}, f"a lookup of {name}")
            for rule in table.rules:
                if rule.file and rule.file != self.recordings[rule.family]:
                    raise ValueError(f"the rules for {rule.code} must all have the same `file` settings.")
                require("delay", rule.delay, set(self.delays), rule.code)
                require("dictionary", rule.dictionary, set(self.dictionaries), rule.code)
                # A description is shared by all patients, so it must not draw on any one row.
                drawn_on = placeholders(rule.description or "")
                if rule.dictionary:
                    drawn_on = list(self.dictionaries[rule.dictionary].key.values())
                for column in drawn_on:
                    require("column of its code", column, set(placeholders(rule.code)), rule.code)
        return self


FORMATS = (Format("dataset-config", DatasetPackage, ("datasets/*/package.yaml",)),)
