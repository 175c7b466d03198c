import json

import pytest

from medomni.core.content import SHIPPED
from medomni.core.contracts.meds_dev import (
    DatasetRecipe,
    ModelRecipe,
    check_dataset_folder,
    check_model_folder,
)
from medomni.core.contracts.reading import parse_yaml
from medomni.core.errors import ContractError, MedOmniError
from medomni.core.recipes.folders import dataset_folder, find_model
from tests.bench.meds_dev.folders import METADATA, write_recipe


def dataset(**metadata):
    return parse_yaml(json.dumps({"metadata": METADATA | metadata}), "dataset.yaml").check(DatasetRecipe)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"description": " "}, "metadata.description"),
        ({"contacts": []}, "at least 1"),
        ({"contacts": [{"name": "A", "email": "a.example.org"}]}, "name@example.org"),
        ({"links": ["see the paper"]}, "https://example.org"),
        ({"access_policy": "institution"}, "Did you mean 'institutional'"),
        ({"access_policy": "other"}, "needs `access_details`"),
    ],
)
def test_bad_metadata_is_named(metadata, message):
    with pytest.raises(ContractError, match=message):
        dataset(**metadata)


def test_access_policy_ignores_letter_case_and_defaults_to_the_strictest():
    assert dataset(access_policy="OTHER", access_details="Ask.").metadata.access_policy == "other"
    assert dataset().metadata.access_policy == "private_single_use"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run {label_dir}", "Did you mean 'labels_dir'"),
        ("echo ${HOME}", "shell's own braces"),
        ("run {output_dir", "no partner"),
        ("run {output_dir.parent}", "not a plain placeholder"),
        ("run {output_dir!r}", "not a plain placeholder"),
        (None, "there is no command"),
    ],
)
def test_a_bad_template_fails_when_it_is_read(command, message):
    text = json.dumps({"metadata": METADATA, "commands": {"supervised": {"predict": command}}})
    with pytest.raises(ContractError, match=message):
        parse_yaml(text, "model.yaml").check(ModelRecipe)


def test_a_folder_needs_a_readme_and_real_references(tmp_path):
    folder = write_recipe(tmp_path, "model", "m", {"supervised": {"predict": "true"}}, refs_bib="the paper")
    with pytest.raises(ContractError, match="no BibTeX entry"):
        check_model_folder(folder / "model.yaml")
    (folder / "README.md").unlink()
    with pytest.raises(ContractError, match="no README"):
        check_model_folder(folder / "model.yaml")


def test_shipped_folders_follow_the_contracts():
    for pattern, check in (
        ("models/**/model.yaml", check_model_folder),
        ("**/dataset.yaml", check_dataset_folder),
    ):
        paths = list(SHIPPED.glob(pattern))
        assert len(paths) >= 2
        for path in paths:
            check(path)


def test_names_ignore_letter_case_and_are_never_ambiguous(workspace, tmp_path):
    assert dataset_folder(workspace, "MIMIC-IV") == SHIPPED / "datasets/mimic-iv"
    write_recipe(workspace.content, "model", "Random_Predictor", {"supervised": {"predict": "true"}})
    with pytest.raises(MedOmniError, match="Rename one"):
        find_model(workspace, "random_predictor")
    with pytest.raises(MedOmniError, match="not a registry"):
        find_model(workspace, "random_predictor", tmp_path / "nowhere")
