import pytest

from medomni.bench.models import training
from tests.bench.models.data import Ward


@pytest.fixture(scope="module")
def ward():
    return Ward(450)


@pytest.fixture(scope="module")
def trained(ward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    dataset, labels = ward.write(folder)
    training.train("logistic", dataset, labels, folder / "model")
    return folder / "model", dataset, labels
