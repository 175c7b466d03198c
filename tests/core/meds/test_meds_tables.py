"""The one reader of splits and predictions."""

from datetime import datetime

import polars as pl
import pytest

from medomni.core.errors import MedOmniError
from medomni.core.meds.predictions import PROBABILITY, TRUTH, prediction_files, read_predictions, with_labels
from medomni.core.meds.splits import read_splits
from medomni.core.timeline.portions import portions

ROWS = pl.DataFrame(
    {
        "subject_id": [2**62 + 1, 7],
        "prediction_time": [datetime(2150, 1, 2, 8, 30), datetime(2150, 2, 1)],
        TRUTH: [True, False],
        PROBABILITY: [0.125, 0.00001],
    }
)
HEADER = ",".join(ROWS.columns)
BIG = 2**62 + 1


@pytest.mark.parametrize(
    "text",
    [
        ROWS.write_csv(),
        ROWS.to_pandas().to_csv(),
        ROWS.to_pandas().to_csv(sep=";", decimal=",", index=False),
        ROWS.to_pandas().to_csv(sep="\t", lineterminator="\r\n"),
        f"\ufeff{HEADER.upper()}\n{BIG}, 2150-01-02 08:30, TRUE, 0.125\n7.0, 2150-02-01, FALSE, 1E-05\n,,,\n",
        f'{HEADER}\n"{BIG}",2150-01-02T08:30:00Z,1,.125\n"7",2150-02-01T01:00:00+01:00,0,0.00001\n',
    ],
)
def test_predictions_saved_as_csv_equal_the_table(tmp_path, text):
    (tmp_path / "p.csv").write_bytes(text.encode())
    assert read_predictions(prediction_files(tmp_path)).equals(ROWS)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,01/02/2150 08:00,true,0.5", "prediction_time .* row 2 .* Write times such as"),
        ("4.61169E+18,2150-01-02,true,0.5", "subject_id .* Write whole numbers"),
        ("1,2150-01-02,perhaps,0.5", f"{TRUTH} .* Write numbers"),
        ("1,2150-01-02,true,NA", f"no {PROBABILITY}"),
    ],
)
def test_a_cell_in_doubt_is_refused(tmp_path, row, message):
    (tmp_path / "p.csv").write_text(f"{HEADER}\n2,2150-01-02,false,0.1\n{row}\n")
    with pytest.raises(MedOmniError, match=message):
        read_predictions([tmp_path / "p.csv"])


def test_a_subject_in_two_splits_is_refused_but_a_repeated_row_is_not(tmp_path):
    def write(subjects, splits):
        table = pl.DataFrame({"subject_id": subjects, "split": splits})
        table.write_parquet(tmp_path / "metadata/subject_splits.parquet", mkdir=True)

    ROWS.write_parquet(tmp_path / "labels/0.parquet", mkdir=True)
    write([BIG, 7, 7], ["held_out"] * 3)
    assert with_labels(ROWS, tmp_path / "labels", tmp_path, None)[0].height == 2
    write([BIG, 7, 7], ["held_out", "held_out", "train"])
    for read in (read_splits, lambda root: with_labels(ROWS, root / "labels", root, None)):
        with pytest.raises(MedOmniError, match="two splits to 1 subjects, such as 7"):
            read(tmp_path)


def test_uncut_portions_hold_each_shard_whole_and_once(tmp_path):
    paths = [tmp_path / f"{number}.parquet" for number in range(6)]
    for path, rows in zip(paths, (5, 5, 400, 0, 5, 90), strict=True):
        pl.DataFrame({"subject_id": range(rows)}).write_parquet(path, row_group_size=10)
    work = portions(paths, 100, cut=False)
    assert sorted((span.path, span.rows) for spans in work for span in spans) == [
        (path, pl.read_parquet(path).height) for path in paths
    ]
    assert 1 < len(work) < len(paths)
