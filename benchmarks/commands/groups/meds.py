"""Labels and models on a MEDS dataset, by the number of events."""

from benchmarks.commands.floors import hash_files, scan
from benchmarks.commands.steps import Group, Step
from benchmarks.labels import generate

TASK, SCAN = "mortality/in_icu/first_24h", scan("the events", "../meds/data/**/*.parquet")
DATA, PATHS = "--dataset-dir ../meds --labels-dir labels", "Path('../meds'), Path('labels')"


def prepare(folder, workspace, millions, seed):
    generate(folder / "meds", 10**6 * millions, seed)
    workspace.with_copy("generated", folder / "meds")


GROUP = Group(
    "generated MEDS data, with about 1,000 events a subject. The peers run in `labels` and `models`.",
    "{:,}M events",
    (1, 2, 20),  # Fewer events can hold too few deaths to train on.
    prepare,
    (
        Step(
            "medomni studio tool",
            "survey generated",
            "studio.tools:make_tool('survey').run(workspace, 'generated')",
            SCAN,
            "`survey`",
        ),
        Step(
            "medomni studio check",
            "survey generated",
            "studio.tool_check:check_tool(workspace, 'survey', 'generated')",
            SCAN,
            "`survey`",
        ),
        *Step(
            "medomni studio labels extract",
            f"--task {TASK} --dataset MIMIC-IV --dataset-dir ../meds --output-dir labels",
            f"studio.build.aces.extract:extract_labels('{TASK}', {PATHS}, dataset='MIMIC-IV')",
            SCAN,
        ).and_twin(
            "meds-dev-task", f"task={TASK} dataset=MIMIC-IV dataset_dir=../meds output_dir=twin-labels"
        ),
        Step(
            "medomni bench model train",
            f"gbm {DATA} --out model$n",
            f"bench.models.training:train('gbm', {PATHS}, Path('model$n'))",
            SCAN,
            "`gbm`",
        ),
        Step(
            "medomni bench model show",
            "model1",
            "bench.models.predicting:leading_features("
            "bench.models.store:load(Path('model1'), core.contracts.saved_model:SavedModel)[0], 10)",
            hash_files("the model", "model1/*"),
        ),
        Step(
            "medomni bench model predict",
            f"model1 {DATA} --out $n.parquet",
            f"bench.models.predicting:predict(Path('model1'), {PATHS}, Path('$n.parquet'))",
            SCAN,
        ),
        *Step(
            "medomni bench recipe run",
            "random_predictor ../meds recipe --labels-dir labels",
            "bench.meds_dev.run:run_model('random_predictor', Path('../meds'), Path('recipe'), "
            "labels_dir=Path('labels'), dataset_type='supervised')",
            SCAN,
            "`random_predictor`",
        ).and_twin(
            "meds-dev-model",
            "model=random_predictor dataset_dir=../meds labels_dir=labels output_dir=twin-recipe",
        ),
    ),
)
