"""A built task, written out as MEDS labels."""

from datetime import timedelta

import meds
import pyarrow.parquet as pq
import pytest

from medomni.core.errors import MedOmniError
from medomni.core.meds.labels import read_labels
from medomni.studio.build.export import export_labels
from tests.clinic import TASK


def test_labels_have_the_real_ids_and_times_on_every_side(clinic, tmp_path):
    wait = "labels:\n  wait: {question: When, time_to: {event: death, competing: discharge, horizon: 7d}}\n"
    clinic.edit("labels.yaml", "labels:\n", wait)
    clinic.edit("template.yaml", "{name: death}", "{name: death}, {name: wait, metric: concordance}")
    built, out = clinic.build(), tmp_path / "labels"
    counts = export_labels(clinic.workspace, TASK, out)
    assert (list(counts), counts["held_out"], sum(counts.values())) == (
        ["held_out", "train", "tuning"],
        10,
        80,
    )

    stays = [(stay["id"], stay["admitted"] + timedelta(days=1), stay["died"]) for stay in clinic.stays]
    assert sorted(read_labels(out / "death").rows()) == stays
    assert sorted(read_labels(out / "wait").rows()) == [(who, t, 72, 2 - died) for who, t, died in stays]
    assert set(read_labels(out / "death/held_out")["subject_id"]) == set(built.anchors["subject"])
    for path in out.rglob("*.parquet"):
        meds.LabelSchema.validate(pq.read_table(path))

    assert export_labels(clinic.workspace, TASK, out) == counts
    with pytest.raises(MedOmniError, match="did not write"):
        export_labels(clinic.workspace, TASK, clinic.path)
    clinic.edit("n10.yaml", "24h", "25h")
    with pytest.raises(MedOmniError, match="out of date"):
        export_labels(clinic.workspace, TASK, out)
