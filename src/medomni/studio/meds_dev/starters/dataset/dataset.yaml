metadata:
  description: Say whose records these are, and which years they cover.
  # public_unrestricted, public_with_approval, institutional, private_single_use, or other with access_details
  access_policy: private_single_use
  contacts:
    - name: Your name
commands:
  # Each writes a MEDS dataset into {output_dir}, and may keep intermediate files in {temp_dir}.
  build_full: |-
    echo "Replace build_full in dataset.yaml with the command of your ETL." >&2
    exit 1
  # This one makes up 300 patients. Replace it with your ETL on a sample that anyone may use.
  build_demo: |-
    python - {output_dir} <<'PYTHON'
    import random
    import sys
    from datetime import datetime, timedelta
    from pathlib import Path

    import polars as pl

    root, chance = Path(sys.argv[1]), random.Random(0)
    splits = dict(train=range(200), tuning=range(200, 250), held_out=range(250, 300))
    columns = dict(subject_id=pl.Int64, time=pl.Datetime("us"), code=pl.String, numeric_value=pl.Float32)
    for split, subjects in splits.items():
        rows = []
        for subject in subjects:
            start, risk = datetime(2100, 1, 1), chance.random()
            rows.append((subject, start, "ADMISSION", None))
            rows.append((subject, start + timedelta(hours=1), "HEART_RATE", 60 + 60 * risk))
            end = "MEDS_DEATH" if chance.random() < risk else "DISCHARGE"
            rows.append((subject, start + timedelta(days=5), end, None))
        pl.DataFrame(rows, columns, orient="row").write_parquet(root / "data" / split / "0.parquet", mkdir=True)
    rows = [(subject, split) for split, subjects in splits.items() for subject in subjects]
    table = pl.DataFrame(rows, ["subject_id", "split"], orient="row")
    table.write_parquet(root / "metadata/subject_splits.parquet", mkdir=True)
    PYTHON
