import json
import re

from tests.in_process import medomni


def test_help_imports_no_numeric_library(cli):
    done = cli("--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "polars", "pandas", "scipy", "pydantic"}
    assert all(name in done.stdout for name in ("demo", "studio", "bench", "cache", "contracts"))


def test_wrong_usage_exits_2_and_a_refusal_1(cli):
    assert "--set" in cli("studio", "task", "build", code=2).stderr
    refusal = cli("studio", "task", "build", "--set", "medomni-bench/open-record", code=1)
    assert "Did you mean 'medomni-bench/open-records'" in refusal.stderr


def test_every_registered_plug_in_loads(cli):
    rows = json.loads(cli("plugins", "--json").stdout)
    assert {"arms", "builders", "metrics", "runners", "services", "tools"} <= {row["kind"] for row in rows}
    assert [row for row in rows if row["state"] != "ok"] == []


def test_a_second_task_is_refused_where_only_one_can_be_done(tmp_path):
    pack = f"bench results pack --dataset d --model m --evaluation-fp e --result-fp {tmp_path / 'r'}"
    assert "--task takes one value" in medomni(f"{pack} --task a --task b", code=2).err


def test_studios_help_lists_the_everyday_commands_first_and_leaves_none_over():
    text = medomni("studio --help").out
    assert text.index("Every day:") < text.index("  data ") < text.index("  survey ") and "More:" not in text


def test_control_characters_in_an_error_are_spelled_out():
    said = medomni("studio data connect mimic-iv --path", "/no\x1b]0;title\x07where", code=1).err
    assert "\x1b" not in said and r"/no\x1b]0;title\x07where" in said
