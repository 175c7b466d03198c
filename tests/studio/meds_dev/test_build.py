import json
import shutil

import meds
import pyarrow.parquet as pq
import pytest

from medomni.core.errors import MedOmniError
from medomni.studio.meds_dev.build import build_dataset
from tests.bench.meds_dev.folders import write_dataset, write_recipe

TASK = "abnormal_lab/cbc/leukocytosis/first_24h"


def test_the_four_steps_run_from_raw_files_to_a_valid_result(cli, real_data, tmp_path):
    root = tmp_path / "my study"
    data, labels, predictions, scores = (root / name for name in ("meds", "labels", "predictions", "scores"))
    result, names = root / "result.json", ["dataset=MIMIC-IV", f"task={TASK}", "model=random_predictor"]
    inputs = [f"dataset_dir={data}", f"labels_dir={labels}", "mode=predict", "split=held_out"]
    for step, *keys in (
        ("dataset", names[0], f"raw_dir={real_data / 'mimic-iv-demo'}", f"output_dir={data}"),
        ("task", *names[:2], f"dataset_dir={data}", f"output_dir={labels}"),
        ("model", names[2], *inputs, f"output_dir={predictions}"),
        ("evaluation", f"predictions_dir={predictions}", f"output_dir={scores}"),
        ("pack-result", *names, f"evaluation_fp={scores / 'results.json'}", f"result_fp={result}"),
        ("validate-result", f"result_fp={result}"),
    ):
        cli(*keys, program=f"meds-dev-{step}")

    assert {path.name for path in (data / "data").iterdir()} == {"train", "tuning", "held_out"}
    for shard in data.glob("data/*/*.parquet"):
        meds.DataSchema.validate(pq.read_table(shard))
        meds.LabelSchema.validate(pq.read_table(labels / shard.relative_to(data / "data")))
    meds.CodeMetadataSchema.validate(pq.read_table(data / meds.code_metadata_filepath))
    meds.SubjectSplitSchema.validate(pq.read_table(data / meds.subject_splits_filepath))
    meds.DatasetMetadataSchema.validate(json.loads((data / meds.dataset_metadata_filepath).read_text()))
    packed = json.loads(result.read_text())["result"]
    assert "counts" not in packed  # The demo has too few.
    counts = json.loads((scores / "results.json").read_text())["counts"]
    assert counts["rows"] == pq.read_table(labels / "held_out").num_rows > 0
    assert packed["provenance"]["etl"].startswith("medomni ")
    assert len(packed["provenance"]["task_sha256"]) == len(packed["provenance"]["predicates_sha256"]) == 64


def test_a_download_builds_what_the_copy_builds_and_both_are_reused(real_data, publisher, tmp_path):
    raw = tmp_path / "raw"
    for name in ("hosp/patients", "hosp/admissions", "hosp/transfers"):
        (raw / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(real_data / f"mimic-iv-demo/{name}.csv.gz", raw / f"{name}.csv.gz")
    files = {path.relative_to(raw).as_posix(): path.read_bytes() for path in raw.glob("*/*")}
    publisher.publish("/files/mimic-iv-demo/2.2/", files)
    for reused in (False, True):
        fetched = build_dataset("MIMIC-IV", tmp_path / "a", demo=True)
        copied = build_dataset("MIMIC-IV", tmp_path / "b", raw_dir=raw)
        assert fetched.reused == copied.reused == reused
        assert "labevents" in copied.notes[1]
    assert pq.read_table(fetched.root / "data").equals(pq.read_table(copied.root / "data"))
    (raw / "hosp/transfers.csv.gz").unlink()
    assert not build_dataset("MIMIC-IV", tmp_path / "b", raw_dir=raw).reused
    with pytest.raises(MedOmniError, match="holds the input"):
        build_dataset("MIMIC-IV", raw, raw_dir=raw, do_overwrite=True)


def test_an_unusable_output_folder_is_refused_before_any_download(publisher, tmp_path):
    with pytest.raises(MedOmniError, match="did not write"):
        build_dataset("MIMIC-IV", write_dataset(tmp_path / "theirs"), demo=True, do_overwrite=True)
    assert publisher.requests == []


def test_a_foreign_etl_resumes_and_is_rebuilt_only_when_it_changes(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE", str(write_dataset(tmp_path / "source")))
    flaky = 'test -e {temp_dir}/half || {{ touch half; exit 3; }}\ncp -r "$SOURCE"/* "{output_dir}"'
    folder = write_recipe(workspace.content, "dataset", "Site/A", {"build_demo": flaky})
    out = tmp_path / "my out"
    with pytest.raises(MedOmniError, match="exit code 3"):
        build_dataset("Site/A", out, demo=True)
    assert not build_dataset("Site/A", out, demo=True).reused
    assert (out / "data/train/0.parquet").exists() and not list(out.rglob("half"))
    (folder / "predicates.yaml").write_text("predicates: {}")
    assert build_dataset("site/a", out, demo=True).reused
    with pytest.raises(MedOmniError, match="no build_full"):
        build_dataset("Site/A", out)
    write_recipe(workspace.content, "dataset", "Site/A", {"build_demo": "true"})
    with pytest.raises(MedOmniError, match="not a MEDS dataset"):
        build_dataset("Site/A", out, demo=True)
    assert not (out / ".done").exists()


def test_a_dataset_without_commands_says_what_to_do(workspace, tmp_path):
    write_recipe(workspace.content, "dataset", "prebuilt", None)
    with pytest.raises(MedOmniError, match="your own MEDS copy"):
        build_dataset("prebuilt", tmp_path / "out")
