"""The Python names that the manual and the example plug-in of 0.3.0 show stay where they were."""

import inspect
from importlib import import_module

import pytest

SHOWN = {
    "bench.arms": "Arm find_arm",
    "bench.meds_dev.run": "run_model",
    "bench.meds_dev.stage": "Stage",
    "bench.mock_model": "MockModel",
    "bench.models.predicting": "predict",
    "bench.models.training": "pretrain train",
    "bench.run": "run",
    "bench.runners.base": "Outcome Runner",
    "bench.scoring.compare": "compare",
    "bench.scoring.evaluation": "evaluate",
    "bench.scoring.frames": "predictions_frame results_frame runs_frame",
    "bench.scoring.metrics": "Metric",
    "bench.scoring.results": "pack_result validate_result",
    "bench.scoring.sample": "Sample",
    "bench.scoring.score": "score",
    "core.auditing": "Checks DoesNotApply NotAssessed",
    "core.built": "BuiltTask atom_folder content_folder open_built",
    "core.checks": "built_task",
    "core.cli.registry": "Commands",
    "core.cluster": "on",
    "core.contracts.built_task": "Atom BuiltArm Manifest Target TaskContent",
    "core.contracts.policy": "DatasetPolicy Routes",
    "core.errors": "MedOmniError unknown",
    "core.families.conformance": "problems",
    "core.families.probe": "probe",
    "core.families.reading": "read read_table",
    "core.families.registry": "get_family",
    "core.families.staging": "stage",
    "core.files": "atomic_folder file_sha256",
    "core.selection": "select",
    "core.workspace": "Workspace",
    "perception.api": "encode",
    "perception.encoder": "Findings Job Unusable",
    "perception.gateway.core": "Gateway",
    "studio.build.aces.extract": "extract_labels",
    "studio.build.plan.nodes": "Event",
    "studio.build.sets": "build",
    "studio.data": "load_dataset",
    "studio.meds_dev.build": "build_dataset",
    "studio.preview.dummy_files": "Patient write_vital",
    "studio.report.publish": "publish",
    "studio.report.write": "write_report",
    "studio.tools": "Findings set_or_task",
}


@pytest.mark.parametrize(("path", "names"), SHOWN.items())
def test_a_documented_module_is_still_the_home_of_its_names(path, names):
    module = import_module(f"medomni.{path}")
    for name in names.split():
        assert inspect.unwrap(getattr(module, name)).__module__.startswith(module.__name__)
