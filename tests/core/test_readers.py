import csv
import gzip
import io
import zlib

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medomni.core.errors import MedOmniError
from medomni.core.storage import readers, workbooks

WANTED = ["a", "b"]
ROWS = b"a,b,unused\n" + b"".join(b"%d,x,y\n" % number for number in range(5000))


def read(path, data):
    path.write_bytes(data)
    batches = readers.read_batches(path, readers.read_header(path, WANTED), WANTED)
    return [row for batch in batches for row in batch.rows() if any(row)]


@pytest.mark.parametrize(
    "data",
    [
        b"a,b\r1,2\r3,4\r",
        b"a,b\n1,2,\n3,4,\n",
        b"sep=;\na;b\n1;2\n \n;;;\n3;4",
        b'a,"two\nlines",b\n1,x,2\n3,x,4\n',
        b'a,b,c,c,\n1,2,5" tall,,\n3,4,"a\nnote",,"and\nanother"\n',
        b"a,b\n1,2\n\xef\xbb\xbfa,b\n3,4\n",
        b"a,b,c\n1,2," + b"x" * 200_000 + b"\n3,4,\n",
    ],
    ids=["cr", "separator at the end", "sep line", "wrapped name", "quotes", "joined exports", "long note"],
)
def test_a_table_as_saved(tmp_path, data):
    assert read(tmp_path / "t.csv", data) == [("1", "2"), ("3", "4")]


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (b"7,1,5,y\n8,x,y\n", "row 5002, has 4 columns and the header has 3: '7,1,5,y'"),
        (b"7,y\n8,x,y\n", "row 5002, has 2 columns"),
        (b"7,1", "row 5002, has 2 columns.*cut short"),
        (b'7,x,"y\nz\n', "quote that is never closed"),
        (b'7,x,"y\n8,x,y\n', "row 5,002, opens a quote"),
        (b'7,x,"y\r\n8,x,y\r\n9,x,1" tall\r\n', "row 5,002, opens a quote"),
        (b'7,"x,y\n8,1" tall,y\n', "row 5,002, opens a quote"),
        (b'"7,x,y\n8,x,y\n9",x,y\n', "row 5,002, opens a quote"),
        (b"7,\xe9,y\n", "Save it as CSV UTF-8"),
    ],
)
def test_a_row_is_never_shifted_padded_or_swallowed(tmp_path, end, message):
    with pytest.raises(MedOmniError, match=message):
        read(tmp_path / "t.csv", ROWS + end)


def test_a_gzip_file_is_whole_or_refused(tmp_path):
    path, whole, stream = tmp_path / "t.csv.gz", gzip.compress(ROWS), zlib.compressobj(wbits=31)
    assert len(read(path, whole + gzip.compress(b"7,x,y\n"))) == 5001
    at_a_line_end = stream.compress(ROWS) + stream.flush(zlib.Z_FULL_FLUSH)
    at_a_member_end = gzip.compress(ROWS[:-4])
    damaged = whole[:-8] + bytes(4) + whole[-4:]
    for data in (at_a_line_end, at_a_member_end, whole[:-8], whole[:30], whole + whole[:5], damaged, ROWS):
        with pytest.raises(MedOmniError, match="download it again"):
            read(path, data)


def test_rows_keep_their_order_across_blocks_and_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "MAX_ROW_BYTES", 1000)
    monkeypatch.setattr(readers, "BATCH_ROWS", 700)
    assert read(tmp_path / "t.csv", ROWS) == [(str(number), "x") for number in range(5000)]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_filter_keeps_its_rows_of_every_batch(tmp_path, monkeypatch, name):
    monkeypatch.setattr(readers, "MAX_ROW_BYTES", 1000)
    monkeypatch.setattr(readers, "BATCH_ROWS", 700)
    path, rows = tmp_path / name, pl.read_csv(ROWS + b",nobody,y\n", infer_schema=False)
    rows.write_csv(path) if name == "t.csv" else rows.write_parquet(path)
    only = readers.RowFilter("a", lambda ids: ids.is_in(["0", "701", "4999"]))
    kept = pl.concat(readers.read_batches(path, readers.read_header(path, WANTED), WANTED, only=only))
    assert kept.rows() == [("0", "x"), ("701", "x"), ("4999", "x")]


def test_a_header_alone_and_a_column_that_is_absent(tmp_path):
    assert read(tmp_path / "t.csv", b"a,b") == read(tmp_path / "t.csv", b"a,b\n\n") == []
    parquet = io.BytesIO()
    pl.DataFrame({" A": [1]}).write_parquet(parquet)
    assert read(tmp_path / "t.parquet", parquet.getvalue()) == [(1, None)]


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_UNPACKED_BYTES"])
def test_a_workbook_is_read_unless_it_is_too_large(tmp_path, monkeypatch, limit):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (WANTED, [1234567890123456789, "038"]):
        book.active.append(row)
    book.save(saved)
    assert read(tmp_path / "t.xlsx", saved.getvalue()) == [("1.23456789012346E+18", "038")]
    with pytest.raises(MedOmniError, match="cannot be read"):
        read(tmp_path / "t.xlsx", saved.getvalue()[:500])
    monkeypatch.setattr(workbooks, limit, 3)
    with pytest.raises(MedOmniError, match="Save it as CSV"):
        read(tmp_path / "t.xlsx", saved.getvalue())


CELL = st.text('x1,;\t"\n\r é', min_size=1, max_size=6)


@settings(max_examples=60)
@given(st.lists(st.tuples(CELL, CELL, CELL), max_size=6), st.sampled_from(",;\t|"))
def test_whatever_pythons_csv_writes_reads_back(tmp_path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("a", "b", "c"), *rows])
    assert read(tmp_path / "t.csv", text.getvalue().encode()) == [row[:2] for row in rows]
