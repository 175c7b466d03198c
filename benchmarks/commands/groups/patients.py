"""A contributor's path on a dataset of their own, by the number of patients."""

from datetime import date

from benchmarks.commands.floors import copy, parse_csv
from benchmarks.commands.steps import Group, Step
from medomni.studio.data import load_dataset
from medomni.studio.meds_dev.new import write_starter
from tests.clinic import FILES, Clinic

RAW, TEMPLATE = parse_csv("the raw files", "../raw/*.csv"), "clinic_death$n"
PREDICATES = "predicates: {hospital_admission: {code: ADMISSION}, death: {code: MEDS_DEATH}}"


def prepare(folder, workspace, patients, seed):
    clinic = Clinic(workspace, folder / "raw", patients)
    for row in (*clinic.stays, *clinic.labs):
        row["id"] += seed
    clinic.save()
    for n in (1, 2):  # A proposal passes each state only once.
        for name, text in FILES.items():
            if "clinic_death" in name:
                clinic.write(*(one.replace("clinic_death", f"clinic_death{n}") for one in (name, text)))
    clinic.write("predicates.yaml", PREDICATES)
    write_starter(workspace, "task", "death", datasets=["clinic"])
    load_dataset(clinic.workspace, "clinic")


GROUP = Group(
    "an invented clinic with three raw rows a patient. `dummy` writes as many patients of OMOP.",
    "{:,} patients",
    (300, 3_000, 30_000),
    prepare,
    (
        Step(
            "medomni studio dummy",
            "omop --subjects $size --seed $seed --out dummy",
            "studio.preview.dummy:DummyData($size, $seed).run(workspace, 'omop', Path('dummy'))",
            copy("the dummy data", "dummy"),
        ),
        *Step(
            "medomni studio meds build",
            "clinic meds --raw-dir ../raw",
            "studio.meds_dev.build:build_dataset('clinic', Path('meds'), raw_dir=Path('../raw'))",
            RAW,
        ).and_twin("meds-dev-dataset", "dataset=clinic output_dir=twin raw_dir=../raw"),
        Step(
            "medomni studio meds test",
            "--dataset clinic --task death --model random_predictor --raw clinic=../raw --cache-dir trial",
            "studio.meds_dev.trial:run_trial(workspace, datasets=['clinic'], tasks=['death'], "
            "models=['random_predictor'], raw_dirs={'clinic': Path('../raw')}, cache_dir=Path('trial'))",
            RAW,
        ),
        Step(
            "medomni studio proposal change",
            f"{TEMPLATE} --by Nobody --why Review",
            f"studio.review.states:propose_change(workspace, '{TEMPLATE}', by='Nobody', why='Review')",
        ),
        Step(
            "medomni studio proposal submit",
            TEMPLATE,
            f"studio.review.states:submit(workspace, '{TEMPLATE}')",
            RAW,
        ),
        Step(
            "medomni studio proposal sign",
            f"{TEMPLATE} --clinician Nobody --maintainer Somebody --date {date.today()}",
            f"studio.review.states:sign(workspace, '{TEMPLATE}', clinician='Nobody', maintainer='Somebody', "
            "day=date.today())",
        ),
        Step(
            "medomni studio proposal freeze",
            TEMPLATE,
            f"studio.review.freezing:freeze(workspace, '{TEMPLATE}')",
            RAW,
        ),
    ),
)
