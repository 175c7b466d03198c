from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medomni.core.errors import MedOmniError
from medomni.core.loading.values import FIRST_HASHED_ID, TimeReader, read_ids
from medomni.core.storage.cells import plain_numbers, read_numbers

TIMES = TimeReader("clinic", "dmy", "Europe/Paris")


def test_times_as_programs_write_them():
    afternoon, day_end = datetime(2020, 3, 4, 16, 50), datetime(2020, 3, 4, 23, 59, 59)
    meaning = {
        afternoon: "2020-03-04T16:50|2020/3/4 4:50 PM|04.03.2020 16:50|4/3/2020, 16:50|04MAR2020:16:50:00"
        "|20200304165000|20200304T165000|4 Mar 2020 16:50|March 4, 2020 4:50 pm|2020-03-04 16:50:00,000"
        "|2020-03-04T15:50Z|2020-03-04 10:50:00-05:00|2020-03-04 15:50:00 UTC| 2020-03-04 16:50:00 ",
        day_end: "2020-03-04|20200304|04-Mar-2020|04MAR2020|04/03/2020",
        datetime(2020, 3, 5): "2020-03-04 24:00",
        datetime(2020, 7, 4, 16, 50): "2020-07-04T14:50Z",
        None: "04/03/20|20-03-04 16:50:00|43894.7|2020034|2020|2020-02-30|2020-03-04 16:50 EST|NA",
        datetime.min: "0000-00-00|0001-01-01 00:00:00|01/01/0001",
    }
    expected = {text: time for time, texts in meaning.items() for text in texts.split("|")}
    assert dict(zip(expected, TIMES.read(pl.Series(list(expected)), "x"), strict=True)) == expected


def test_one_date_that_belies_the_order_stops_the_load():
    with pytest.raises(MedOmniError, match=r"03-13-2020, which is not dmy. Set `date_order: mdy`"):
        TIMES.read(pl.Series(["03/04/2020"] * 99 + ["03/13/2020"]), "x")


@pytest.mark.parametrize(
    ("semicolons", "written", "meant"),
    [
        (
            False,
            "1,234.5|1.234,5|1 234|1'234.5|1,234,567|2.5|1.015",
            [1234.5] * 2 + [1234, 1234.5, 1234567, 2.5, 1.015],
        ),
        (
            False,
            "\u22122|\uff14\uff0e\uff19| 3 |1e3|>89|inf|10\u00b2|1,23,4",
            [-2, 4.9, 3, 1000] + [None] * 4,
        ),
        (False, "1,234|2.5", [None, 2.5]),
        (False, "1,234|2,5|1.234|0,125", [1.234, 2.5, None, 0.125]),
        (True, "1,015|250.000|1,5E+03", [1.015, None, 1500]),
        (True, "250.000|3", [None, 3]),
        (True, "1.015|2.5|3.5|1,234", [1.015, 2.5, 3.5, None]),
        (True, "1.500|1.500|2.5", [None, None, 2.5]),
        (False, "1,500|1,500|500|2,5", [None, None, 500, 2.5]),
        (False, "TRUE|false| True |yes", [1, 0, 1, None]),
    ],
)
def test_a_mark_is_never_taken_for_the_other(semicolons, written, meant):
    assert read_numbers(pl.Series(written.split("|")), decimal_comma=semicolons).to_list() == meant


def test_text_that_is_no_number_stays_as_written():
    text = pl.Series([">89", "120/80", "1, 2", "\uff11st", "2,5"])
    assert plain_numbers(text, decimal_comma=False).to_list() == [">89", "120/80", "1, 2", "\uff11st", "2.5"]


def test_an_id_is_never_rounded_into_another():
    written = ["17", " 17 ", "17.0", "7,000,001", "1.234", "1.000", "1.23457E+11", "1.5", "NA", None]
    assert read_ids(pl.Series(written)).to_list() == [17, 17, 17, 7000001, 1234] + [None] * 5
    assert read_ids(pl.Series([17.0, 1.5, 2.0**60])).to_list() == [17, None, None]
    assert read_ids(pl.Series([17, 30_000_001], dtype=pl.Float32)).to_list() == [17, None]
    first, second, again = read_ids(pl.Series(["P-1", "P-2", "P-1 "]))
    assert first == again != second >= FIRST_HASHED_ID


@settings(max_examples=40)
@given(st.lists(st.text("0123456789" * 3 + '-/.,: +TZeMar"', max_size=22), min_size=1, max_size=20))
def test_no_text_breaks_a_reader_or_changes_its_neighbour(texts):
    def last(column):
        assert len(column) == len(texts) + 1
        return column[-1]

    assert last(read_ids(pl.Series([*texts, "17"]))) == 17
    assert last(read_numbers(pl.Series([*texts, "2.5"]), decimal_comma=False)) == 2.5
    assert last(TIMES.read(pl.Series([*texts, "2020-03-04 16:50"]), "x")) == datetime(2020, 3, 4, 16, 50)
