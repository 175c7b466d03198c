"""The commands that have no input to scale."""

import json
from datetime import date

from benchmarks.commands.floors import POLARS
from benchmarks.commands.groups import predictions
from benchmarks.commands.steps import Group, Step
from medomni.bench.scoring.evaluation import evaluate

FAMILY, TEMPLATE = "abp-waveform-125hz-mmhg", "vitaldb_icu-stay"
CHAT = {"model": "any", "messages": [{"role": "user", "content": "- `death`: Will it be so?"}]}


def prepare(folder, workspace, _, seed):
    predictions.prepare(folder, workspace, 1000, seed)
    evaluate(folder / "scores", predictions_path=str(folder / "predictions.parquet"))


GROUP = Group(
    "these have no input that can grow. A packed result has a size limit.",
    "any size",
    (1,),
    prepare,
    (
        Step("medomni", "--help", None, POLARS, "`--help`"),
        Step("medomni bench run", "--no-such-option", None, POLARS, "a usage error", code=2),
        Step("meds-dev-task", "--help", None, POLARS, "`--help`"),
        Step("medomni demo", "", "studio.demo:run_demo(workspace)"),
        Step("medomni doctor", "", "bench.doctor:examine(workspace)"),
        Step("medomni contracts schemas", "", "core.contracts.registry:write_schemas()"),
        Step("medomni studio tools", "", "core.plugins:load_all('tools')"),
        Step(
            "medomni studio task new",
            "mimic-iv_own$n --dataset mimic-iv",
            "studio.propose.task:new_task(workspace, 'mimic-iv_own$n', 'mimic-iv')",
        ),
        Step(
            "medomni studio meds new",
            "model own$n",
            "studio.meds_dev.new:write_starter(workspace, 'model', 'own$n')",
        ),
        Step("medomni bench agent new", "own$n", "bench.agents.config:new_agent(workspace, 'own$n', None)"),
        Step(
            "medomni perception new",
            f"own$n --family {FAMILY}",
            f"perception.scaffold:new_encoder(workspace, 'own$n', '{FAMILY}')",
        ),
        Step(
            "medomni studio relevance",
            f"{TEMPLATE} --out relevance",
            f"studio.propose.relevance:Relevance().run(workspace, '{TEMPLATE}', Path('relevance'))",
        ),
        Step(
            "medomni studio testdata",
            "pressure --seed $seed",
            "studio.assets.testdata:EncoderTestData($seed).run(workspace, 'pressure')",
        ),
        Step(
            "medomni studio verdict",
            f"accept tasks {TEMPLATE}@n20 --by Nobody --date {date.today()}",
            f"studio.review.verdicts:record_verdict(workspace, 'tasks', '{TEMPLATE}@n20', "
            "'clinical-validity', accept=True, by='Nobody', day=date.today())",
        ),
        Step(
            "medomni bench mock-model",
            "--port 0",
            "bench.mock_model:serve_script(None, 0)",
            question=json.dumps({"path": "/chat/completions", "body": CHAT, "expect": "death,0.5"}),
        ),
        *Step(
            "medomni bench results pack",
            "--dataset d --task t --model m --evaluation-fp ../scores/results.json --result-fp $n.json",
            "bench.scoring.results:pack_result('d', 't', 'm', Path('../scores/results.json'), "
            "Path('$n.json'))",
        ).and_twin(
            "meds-dev-pack-result",
            "dataset=d task=t model=m evaluation_fp=../scores/results.json result_fp=twin$n.json",
        ),
        *Step(
            "medomni bench results validate",
            "1.json",
            "bench.scoring.results:validate_result(Path('1.json'))",
        ).and_twin("meds-dev-validate-result", "result_fp=1.json"),
    ),
)
