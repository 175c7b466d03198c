from pathlib import Path
from typing import Literal

import pytest

from medomni.core import key_value
from medomni.core.errors import UsageError
from medomni.meds_dev.scripts import run_key_value


def command(
    name: str,
    folder: Path | None = None,
    mode: Literal["train", "full"] = "full",
    demo: bool = False,
    seeds: list[int] | None = None,
    as_json: bool = False,
) -> None:
    """Do the thing."""
    print([name, folder and str(folder), mode, demo, seeds, as_json])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["name=null", "folder=null", "hydra.verbose=true"], ["null", None, "full", False, None, False]),
        (["+name='a b'", "folder=x=1, $y", "demo=true"], ["a b", "x=1, $y", "full", True, None, False]),
        (["folder=${name}/${x}", "name=a"], ["a", "a/${x}", "full", False, None, False]),
        (["name=a", "++mode=Train", "seeds=[1, 2]", "--json"], ["a", None, "train", False, [1, 2], True]),
    ],
)
def test_values_arrive_typed(capsys, arguments, expected):
    run_key_value(command, arguments)
    assert capsys.readouterr().out == f"{expected}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Add name=..."),
        (["name="], "Is a shell variable unset?"),
        (["name=a", "b"], "as key=value"),
        (["name=a", "foldr=b"], "Did you mean 'folder'?"),
        (["name=a", "mode=prediction"], "Use train|full."),
        (["name=a", "demo=maybe"], "Use True|False."),
        (["name=a", "seeds=x"], "Use [INTEGER,...]."),
    ],
)
def test_wrong_usage_is_explained(capsys, arguments, message):
    with pytest.raises(SystemExit) as stop:
        run_key_value(command, arguments)
    assert stop.value.code == 2
    assert message in capsys.readouterr().err


def test_help_lists_the_keys(capsys):
    run_key_value(command, ["--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "Do the thing. name=TEXT required folder=PATH default: None mode=train|full" in text


def test_pairs_keep_any_key_and_name_the_option_at_fault():
    assert key_value.pairs("--route", ["a-b=http://h/?q=1", "c="]) == {"a-b": "http://h/?q=1", "c": ""}
    for word in ("a", "=b"):
        with pytest.raises(UsageError, match="after --route"):
            key_value.pairs("--route", [word])
