import json

from medomni.core.built import open_built
from medomni.core.selection import select


def test_the_demo_shows_what_encoders_add(workspace, cli):
    printed = cli("demo").stdout
    records = map(json.loads, workspace.results.read_text().splitlines())
    icu = {(r["intelligence"]["name"], r["arm"]): r for r in records if r["target"] == "icu_stay"}
    helped, alone = icu["reference", "encoders"], icu["reference", "no-perception"]
    assert helped["value"] > alone["value"] + 0.1
    assert (helped["encoder_use"]["called"], helped["n_failed"], alone["n_failed"]) == (1, 0, 0)
    assert icu["gbm", None]["value"] > 0.5
    assert f"{helped['value']:.3f}" in printed
    assert "medomni bench agent new" in printed

    for task in open_built(workspace, select(workspace, "medomni-bench/demo")):
        assert task.manifest.edition == "dummy"
        for atom in task.content.atoms:
            first, second = (
                task.atom_folder(arm, atom.atom) / "environment/data" for arm in task.manifest.arms
            )
            files = [
                {p.relative_to(data): p.read_bytes() for p in data.rglob("*.*")} for data in (first, second)
            ]
            assert files[0] == files[1]
