import json

import jsonschema
import pytest
from pydantic import ValidationError

from medomni.core.content import SHIPPED
from medomni.core.contracts.benchmark import BenchmarkCard, TaskSet
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.reading import parse_yaml, read_yaml
from medomni.core.contracts.registry import formats
from medomni.core.durations import microseconds
from medomni.core.errors import ContractError

CARD = "name: b\nversion: 1.10\nowner: NO\nlicense: 038\naccepts: [agent]\n"


def check(text, model=BenchmarkCard):
    return parse_yaml(text, "card.yaml").check(model)


@pytest.mark.parametrize("saved", [CARD, "\ufeff" + CARD, CARD.replace("\n", "\r\n"), CARD.encode("utf-16")])
def test_text_stays_as_it_was_written(saved):
    card = check(saved)
    assert (card.version, card.owner, card.license) == ("1.10", "NO", "038")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CARD.replace("owner", "ownr"), "card.yaml, line 3: ownr: unknown field. Did you mean 'owner'"),
        (CARD.replace("agent", "agnet"), "line 5: accepts.0: .* Did you mean 'agent'"),
        (CARD.replace("name: b\n", ""), "name: this field is required"),
        (CARD + "name: c\n", "line 6: 'name' is given twice"),
        (CARD + "x: [", "line 6: not valid YAML"),
        ("a: &a [*a]", "simplify the file"),
        ("a: " + "[" * 60 + "]" * 60, "simplify the file"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30)),
            "simplify",
        ),
        (b"name: \xe9\n", "UTF-8"),
    ],
)
def test_an_error_names_the_place_and_the_reason(text, message):
    with pytest.raises(ContractError, match=message):
        check(text)


def test_a_contract_cannot_be_changed():
    policy = check("route_conditions: {cloud: [a]}", DatasetPolicy)
    with pytest.raises(ValidationError):
        policy.access = "open"
    with pytest.raises(TypeError):
        policy.route_conditions["local"] = ()


def test_a_policy_is_strictest_where_it_is_silent():
    policy = check("access: open", DatasetPolicy)
    assert (policy.verdict("cloud"), policy.publish.labels) == ("deny", "deny")


def test_schemas_serve_another_validator():
    schemas = {format_.name: json.loads(path.read_text()) for format_, path in formats()}
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    written = read_yaml(SHIPPED / "benchmarks/medomni-bench/sets/open-records.yaml", TaskSet).model_dump(
        mode="json"
    )
    jsonschema.validate(written, schemas["task-set"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written | {"arms": []}, schemas["task-set"])


def test_contracts_check_finds_a_fault_in_the_workspace(workspace, cli):
    card = workspace.content / "benchmarks/mine/benchmark.yaml"
    card.parent.mkdir(parents=True)
    card.write_text(CARD.replace("accepts", "acepts"))
    assert f"{card}, line 5" in cli("contracts", "check", code=1).stderr


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("24h", 86_400), ("- 7 days", -604_800), ("90min", 5400), ("1.5 H", 5400), ("0", 0), ("30s", 30)],
)
def test_lengths_of_time(text, seconds):
    assert microseconds(text) == seconds * 10**6


@pytest.mark.parametrize("text", ["1m", "24", "", "h", "1e9d", "99999y", "5ms"])
def test_an_unclear_length_of_time_is_refused(text):
    with pytest.raises(ValueError, match="such as 24h"):
        microseconds(text)
