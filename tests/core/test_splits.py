"""Splits of persons, against SHA-256 and rules written out by hand."""

import hashlib
from datetime import date, datetime

import polars as pl
import pytest
from pydantic import ValidationError

from medomni.core.errors import MedOmniError
from medomni.core.splits import Split, by_hash, stable_ranks


def sha_rank(text):
    return int(hashlib.sha256(text.encode()).hexdigest()[:16], 16)


def visits(*rows):
    """Rows of person, year and site."""
    people, years, sites = zip(*rows, strict=True)
    return pl.DataFrame({"person": people, "time": [datetime(year, 6, 1) for year in years], "site": sites})


MANY = visits(*((person, 2000 + visit, "A") for person in range(1000) for visit in range(1 + person % 3)))


def test_ranks_are_the_first_bytes_of_sha256():
    ranks = stable_ranks(7, pl.Series([-3, 2**62]), pl.Series(["é", "b"]))
    assert ranks.to_list() == [sha_rank("7|-3|é"), sha_rank(f"7|{2**62}|b")]
    assert stable_ranks(7, pl.Series(dtype=pl.Int64)).is_empty()


def test_parts_by_hash():
    places = [sha_rank(f"salt|{person}") / 2**64 for person in MANY["person"]]
    expected = ["a" if place < 0.8 else "b" if place < 0.9 else "c" for place in places]
    assert by_hash(MANY["person"], {"a": 0.8, "b": 0.9, "c": 1}, "salt").to_list() == expected
    assert by_hash(MANY["person"].clear(), {"a": 0.8, "b": 1}, "salt").is_empty()


@pytest.mark.parametrize(
    ("split", "shares"),
    [
        (Split(held_out=0.2), {None: 0.8, 0: 0.2}),
        (Split(held_out=1), {0: 1}),
        (Split(folds=4), dict.fromkeys(range(4), 0.25)),
    ],
)
def test_a_person_has_one_fold_whoever_else_is_there(split, shares):
    rows = split.assign(MANY)
    persons = rows.unique(["person", "split", "fold"])
    assert len(persons) == 1000
    assert dict(persons["fold"].value_counts(normalize=True).iter_rows()) == pytest.approx(shares, abs=0.04)
    assert split.assign(MANY.tail(50)).equals(rows.tail(50))


def test_a_scored_person_is_not_learned_from_at_another_site():
    rows = visits((1, 2001, "A"), (1, 2002, "B"), (2, 2001, "A"), (3, 2001, "C"), (4, 2001, None))
    assert Split(by="site", test="B").assign(rows)["split"].to_list() == [
        "train",
        None,
        "train",
        "train",
        None,
    ]
    named = Split(by="site", test="B", train="A").assign(rows)
    assert named["split"].to_list() == ["train", None, "train", None, None]
    named = Split(by="site", test="A", train="B").assign(rows)
    assert named["split"].to_list() == ["held_out", None, "held_out", None, None]
    assert named["fold"].to_list() == [0, None, 0, None, None]
    assert Split(by="site").assign(rows)["fold"].to_list() == [0, None, 0, 1, None]
    with pytest.raises(MedOmniError, match="site among the eligible patients"):
        Split(by="site", test="b").assign(rows)


def test_a_publishers_numbered_folds():
    rows = visits((1, 2001, 1.0), (2, 2001, 9.0), (3, 2001, 10.0))
    split = Split(by="site", test=10, tuning=["9"])
    assert split.assign(rows)["split"].to_list() == ["train", "tuning", "held_out"]


def test_a_person_who_is_learned_from_is_not_scored_after_the_date():
    rows = visits((1, 2001, ""), (1, 2010, ""), (2, 2002, ""), (3, 2011, ""))
    assert Split(since=date(2010, 1, 1)).assign(rows)["split"].to_list() == [
        "train",
        None,
        "train",
        "held_out",
    ]
    with pytest.raises(MedOmniError, match="leaves one side empty"):
        Split(since=date(2015, 1, 1)).assign(rows)


@pytest.mark.parametrize("split", [Split(since=date(2010, 1, 1)), Split(by="site", test="B")])
def test_that_a_patient_returns_does_not_decide_the_side_of_an_earlier_visit(split):
    """Only survivors return, so it would leave the dead on one side."""
    firsts = [(person, 1990 + person, "AB"[person >= 20]) for person in range(30)]
    returns = [(person, year + later, "B") for person, year, _ in firsts[::2] for later in (1, 6)]
    alone, followed = (split.assign(visits(*rows))["split"] for rows in (firsts, firsts + returns))
    assert alone.replace("tuning", "train").equals(followed[:30].replace("tuning", "train"))


@pytest.mark.parametrize(
    "fields",
    [{}, {"folds": 5, "held_out": 0.2}, {"folds": 5, "test": "B"}, {"by": "s", "test": "B", "train": "B"}],
)
def test_a_split_has_one_form(fields):
    with pytest.raises(ValidationError):
        Split(**fields)
