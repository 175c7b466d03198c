import json
import re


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
