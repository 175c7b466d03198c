"""Looks for each patient's own ids, as the source spells them, in all that an agent or a model is shown."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from medomni.studio.build.leaks.subject import Checked
from medomni.studio.contracts.dummy import CANARY

_ID = pl.col("id")
# Such an id is not met by chance. A shorter one counts only if many patients are shown their own.
_IS_TELLING = (_ID.str.len_chars() > 6) | (
    (_ID.str.len_chars() > 4) & _ID.str.contains(r"\p{L}.*\d|\d.*\p{L}|^0")
)
_FEWEST_PATIENTS = 10


def _ids(checked: Checked) -> pl.DataFrame:
    """subject and id: its subject's, person's and visit's ids, as numbers and as they are written."""
    subjects = pl.concat([checked.sample["subject"], checked.anchors["subject"]]).unique()
    found = [pl.DataFrame({"subject": subjects, "id": subjects.cast(pl.String)})]
    if copy := checked.table.copy:
        listed = checked.tables.tables[copy.package.config.subjects]
        found += [pl.DataFrame({"subject": listed.subjects, "id": ids}) for ids in listed.raw.written_ids]
    return pl.concat(found).with_columns(_ID.str.strip_chars()).drop_nulls().unique().sort("subject", "id")


def _words(text: pl.Expr) -> pl.Expr:
    """Letters and numbers, set apart by spaces: MRN-0017 is found in `mrn0017`, and 17 not in 10017."""
    return pl.format(" {} ", text.str.to_lowercase().str.extract_all(r"\d+(\.\d+)?|\p{L}+").list.join(" "))


def _in_events(checked: Checked, ids: pl.DataFrame) -> Iterator[str]:
    value = pl.col("value").cast(pl.Float64)
    whole = pl.when(value == value.round()).then(value.cast(pl.Int64, strict=False))
    said = pl.concat_str("code", "unit", "text", whole, separator=" ", ignore_nulls=True)
    shown = pl.concat([checked.summary.select("patient", "code", text=said), checked.prose], how="diagonal")
    owners = checked.sample.select("subject", patient=pl.int_range(pl.len())).join(ids, on="subject")
    patient = pl.col("patient")
    found = (
        shown.with_columns(kind=pl.col("code").str.replace_all(r"\d+", "#"), text=_words(pl.col("text")))
        .filter(~pl.col("code").str.starts_with("FILE//"))  # A file's path is never shown.
        .join(owners.with_columns(words=_words(_ID), is_telling=_IS_TELLING), on="patient")
        .with_columns(has=pl.col("text").str.contains(pl.col("words"), literal=True))
        .group_by("kind")
        .agg(
            sure=(pl.col("has") & pl.col("is_telling")).any(),
            hits=patient.filter("has").n_unique(),
            holders=patient.n_unique(),
        )
        .filter(
            pl.col("sure") | (pl.col("hits") >= pl.max_horizontal(_FEWEST_PATIENTS, 0.9 * pl.col("holders")))
        )
    )
    for kind in found["kind"].sort():
        yield f"{kind} shows a patient's own identifier. Leave that column out, or guard the code."


def _in_files(checked: Checked, ids: pl.DataFrame) -> Iterator[str]:
    """Dummy files carry a canary in every identifying field. A short id would be found by chance."""
    telling = dict(ids.filter(_ID.str.len_chars() > 6).group_by("subject").agg("id").iter_rows())
    seen: set[tuple[int, int]] = set()
    for position, data in checked.data_folders:
        theirs, atom = telling.get(checked.built.content.atoms[position].subject, []), data.parents[1]
        for path in filter(Path.is_file, atom.rglob("*")):
            key, found = (position, path.stat().st_ino), path.relative_to(atom).as_posix().encode()
            found += b"" if key in seen else b"\n" + path.read_bytes()
            seen.add(key)
            if CANARY.encode() in found or any(_holds(found, text.encode()) for text in theirs):
                yield f"{path.name} holds the patient's identifier or an identifying header."


def _holds(found: bytes, identifier: bytes) -> bool:
    return identifier in found and bool(re.search(rb"(?<![0-9.])%b(?![0-9])" % re.escape(identifier), found))


def no_identifiers(checked: Checked) -> Iterator[str]:
    ids = _ids(checked)
    yield from _in_events(checked, ids)
    yield from _in_files(checked, ids)
