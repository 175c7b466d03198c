from typing import ClassVar

import pytest

from medomni.core.contracts.base import Contract
from medomni.core.contracts.reading import parse_json
from medomni.core.contracts.workspace import WorkspaceConfig
from medomni.core.errors import ContractError


def test_a_newer_releases_file_is_refused_as_that():
    with pytest.raises(ContractError, match=r"f was written by MedOmni 0\.10\.0.*Upgrade"):
        parse_json('{"release": "0.10.0", "new_field": 1}', WorkspaceConfig, "f")


@pytest.mark.parametrize(("release", "warned"), [("0.3.9", True), ("0.4.9", False)])
def test_an_older_minor_release_loads_with_a_warning(workspace, cli, release, warned):
    (workspace.home / "workspace.yaml").write_text(f"release: {release}\n")
    assert (f"files of MedOmni {release}" in cli("cache", "status").stderr) == warned


class Trip(Contract):
    upgrades: ClassVar = {
        "0.3": lambda old: {"release": old["release"], "minutes": old["hours"] * 60},
        "0.2": lambda old: {"release": old["release"], "hours": old["days"] * 24},
    }
    release: str
    minutes: int


@pytest.mark.parametrize("fields", ['"0.1.0", "days": 1', '"0.2.7", "hours": 24', '"0.3.0", "minutes": 1440'])
def test_a_file_takes_each_upgrade_since_its_release_in_order(fields):
    assert parse_json(f'{{"release": {fields}}}', Trip, "f").minutes == 1440
