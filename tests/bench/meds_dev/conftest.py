import pytest

from tests.bench.meds_dev.folders import write_dataset, write_labels


@pytest.fixture
def data(tmp_path):
    return write_dataset(tmp_path / "data set")


@pytest.fixture
def labels(tmp_path):
    return write_labels(tmp_path / "labels")
