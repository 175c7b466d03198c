"""Evaluates MEDS prediction files: meds-evaluation's scores, with intervals."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from medomni import __version__
from medomni.bench.scoring import probability
from medomni.bench.scoring.metrics import AUC
from medomni.bench.scoring.prediction_files import (
    CLASS,
    PROBABILITY,
    TRUTH,
    only_split,
    parquet_files,
    read_labels,
    read_predictions,
)
from medomni.bench.scoring.probability import Measure
from medomni.bench.scoring.sample import Sample
from medomni.core.contracts.meds_results import (
    Counts,
    Evaluation,
    LabelProvenance,
    ScoreName,
    Scores,
    Weighting,
)
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import write_atomically
from medomni.core.outputs import OutputFolder

RESULTS, PROVENANCE = "results.json", "provenance.json"


def evaluate(
    output_dir: Path,
    *,
    predictions_dir: Path | None = None,
    predictions_path: str | Path | None = None,
    labels_dir: Path | None = None,
    dataset_dir: Path | None = None,
    split: str | None = None,
    do_overwrite: bool = False,
) -> Evaluation:
    """Write `results.json` in `output_dir`, unless it is there already and no input has changed.

    `predictions_path` is a file or a glob pattern. With `labels_dir`, the predictions must cover one split
    of the labels exactly. `dataset_dir` gives the splits where the labels are not in split folders.
    """
    place = predictions_path or predictions_dir
    if place is None:
        raise UsageError("Name the predictions, with predictions_dir= or predictions_path=.")
    if labels_dir is None and (split or dataset_dir):
        raise UsageError("split= and dataset_dir= say which labels to check against. Add labels_dir=.")
    files = parquet_files(place)
    splits_file = dataset_dir / "metadata" / "subject_splits.parquet" if dataset_dir else None
    stamps = _provenance_files(files, predictions_dir, labels_dir)
    label_files = [
        *(parquet_files(labels_dir) if labels_dir else ()),
        *([splits_file] if splits_file else ()),
    ]
    settings = {"predictions": Path(place).resolve(), "split": split}
    output = OutputFolder(output_dir, "evaluation", settings, [*files, *label_files, *stamps])
    if not output.needs_work(do_overwrite):
        return read_json(output.path / RESULTS, Evaluation)
    with output.writing() as folder:
        labels = read_labels(labels_dir, splits_file) if labels_dir else None
        labels = only_split(labels, split) if labels is not None and split else labels
        evaluation = evaluate_rows(read_predictions(files, labels), _one_provenance(stamps))
        write_atomically(folder / RESULTS, json.dumps(evaluation.model_dump(mode="json"), indent=2) + "\n")
    return evaluation


def _provenance_files(files: Sequence[Path], top: Path | None, labels_dir: Path | None) -> list[Path]:
    """Those of the labels, and of each folder from a prediction file up to `top`."""
    folders = {labels_dir} if labels_dir else set()
    for file in files:
        folders |= {file.parent, *(folder for folder in file.parents if top and folder.is_relative_to(top))}
    return sorted(folder / PROVENANCE for folder in folders if (folder / PROVENANCE).is_file())


def _one_provenance(files: Sequence[Path]) -> LabelProvenance | None:
    found = {file: read_json(file, LabelProvenance) for file in files}
    for file in files[1:]:
        for field in ("etl", "dataset_version", "task_sha256", "predicates_sha256"):
            if getattr(found[file], field) != getattr(found[files[0]], field):
                raise MedOmniError(
                    f"{files[0]} and {file} differ in {field}, so these files come from different labels. "
                    "Evaluate each model's predictions against the labels that it ran on."
                )
    return found[files[0]] if files else None


def evaluate_rows(rows: pl.DataFrame, provenance: LabelProvenance | None = None) -> Evaluation:
    """Score rows as `read_predictions` gives them."""
    notes = []
    if CLASS not in rows.columns:
        rows = rows.with_columns((pl.col(PROBABILITY) > 0.5).cast(pl.Float64).alias(CLASS))
        notes.append("No predicted classes: a probability above 0.5 counts as true.")
    person = rows["subject_id"].rle_id().cast(pl.Int64).to_numpy()
    classes = replace(Sample.of(rows[TRUTH].to_numpy(), rows[CLASS].to_numpy()), person=person)
    risks = classes.predicting(rows[PROBABILITY].to_numpy()) if PROBABILITY in rows.columns else None
    counts = Counts(rows=rows.height, subjects=classes.n_persons, positive=int(rows[TRUTH].sum()))
    if risks is None:
        notes.append("No probabilities: only accuracy and F1 are defined.")
    if counts.positive in (0, counts.rows):
        notes.append(f"Every label is {'true' if counts.positive else 'false'}: AUROC and AP are undefined.")
    if counts.subjects < 2:
        notes.append("One subject gives no interval.")
    by_row = by_subject = _measures(classes, risks)
    if counts.subjects < counts.rows:
        weight = 1 / classes.rows_per_person[person]
        by_subject = _measures(classes.weighted(weight), risks.weighted(weight) if risks else None)
    groups: dict[Weighting, dict[ScoreName, Measure]] = {
        "samples_equally_weighted": by_row,
        "subjects_equally_weighted": by_subject,
    }
    return Evaluation(
        samples_equally_weighted=Scores(**{name: measure.value for name, measure in by_row.items()}),
        subjects_equally_weighted=Scores(**{name: measure.value for name, measure in by_subject.items()}),
        intervals={
            weighting: {name: measure.interval for name, measure in measures.items()}
            for weighting, measures in groups.items()
            if counts.subjects > 1
        },
        counts=counts,
        provenance=provenance,
        notes=tuple(notes),
        release=__version__,
    )


def _measures(classes: Sample, risks: Sample | None) -> dict[ScoreName, Measure]:
    measures: dict[ScoreName, Measure] = {"binary_accuracy": probability.accuracy(classes)}
    if classes.truth.any() or classes.prediction.any():
        measures["f1_score"] = probability.f1(classes)
    if risks:
        if risks.truth.any() and not risks.truth.all():
            measures["roc_auc_score"] = Measure(AUC.value(risks), AUC.interval(risks))
            measures["average_precision_score"] = probability.average_precision(risks)
        measures["calibration_error"] = probability.calibration_error(risks)
        measures["brier_score"] = probability.brier(risks)
    return measures
