"""From raw MIMIC-IV to a checked task and a trained model, by the number of rows."""

from benchmarks.commands.floors import EVENTS, POLARS, parse_csv
from benchmarks.commands.steps import Group, Step, task
from benchmarks.raw_mimic import repeat_demo

TASK = "mimic-iv_acute-renal-hospital@n20"
RAW = parse_csv("the raw files", "../raw/*/*.csv.gz")


def prepare(folder, workspace, copies, seed):
    repeat_demo(folder / "raw", copies, seed)


GROUP = Group(
    "the open MIMIC-IV demo, of 100 patients and a million rows, repeated under fresh ids, with an n20 task. "
    "The peer of `data load` runs in `loading`.",
    "{:,}M rows",
    (2, 10, 100),
    prepare,
    (
        Step(
            "medomni studio data new",
            "mine$n --from ../raw",
            "studio.propose.dataset:NewDataset(Path('../raw')).run(workspace, 'mine$n')",
            RAW,
        ),
        Step(
            "medomni studio data connect",
            "mimic-iv --path ../raw",
            "studio.data:connect(workspace, 'mimic-iv', Path('../raw'))",
            POLARS,
        ),
        Step(
            "medomni studio data check", "mimic-iv", "studio.data:check_copy(workspace, 'mimic-iv')", POLARS
        ),
        Step("medomni studio data load", "mimic-iv", "studio.data:load_dataset(workspace, 'mimic-iv')", RAW),
        Step(
            "medomni studio survey",
            "mimic-iv",
            "studio.survey.dataset:DatasetSurvey().run(workspace, 'mimic-iv')",
            EVENTS,
        ),
        Step(
            "medomni studio preview",
            TASK,
            f"studio.preview.cohort:CohortPreview().run(workspace, '{TASK}')",
            EVENTS,
        ),
        Step(
            "medomni studio review-form",
            TASK,
            f"studio.review.form:ReviewForm().run(workspace, '{TASK}')",
            EVENTS,
        ),
        Step(
            "medomni studio task build",
            f"{TASK} --arm no-perception --no-training",
            f"studio.build.sets:build({task(TASK)}, ['no-perception'], training=False)",
            EVENTS,
            "atoms only",
        ),
        Step(
            "medomni studio task build",
            f"{TASK} --arm no-perception",
            f"studio.build.sets:build({task(TASK)}, ['no-perception'])",
            EVENTS,
            "with the training set",
        ),
        Step("medomni studio task check", TASK, f"studio.build.checks.run:check_tasks({task(TASK)})", RAW),
        Step(
            "medomni bench run",
            f"--model gbm --task {TASK}",
            f"bench.run:run({task(TASK)}, model='gbm')",
            EVENTS,
            "`gbm`",
        ),
    ),
)
