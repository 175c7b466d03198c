import pytest

from medomni.bench.scoring.score import score
from medomni.core.contracts.records import EncoderCall, EncoderUse
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.studio.audit.encoder_status import EncoderStatus
from medomni.studio.proposals.relevance import write_relevance
from medomni.studio.proposals.streams import families_for
from tests.bench.scoring.recorded import NOT_RUN, write_run
from tests.clinic import TASK

LABS = "clinical-measurement-irregular"


@pytest.mark.parametrize(
    ("stream", "families"),
    [
        ("12-lead EKG", ["ecg-12lead-500hz-mv"]),
        ("Chest X-rays", ["cxr-radiograph-2d"]),
        ("arterial line", ["abp-waveform-125hz-mmhg"]),
        ("Lab results", [LABS]),
        ("discharge summaries", ["clinical-free-text"]),
        ("continuous glucose monitoring", ["cgm-5min-mgdl"]),
        (" CGM-5min-mgdl", ["cgm-5min-mgdl"]),
        ("genome", []),
        ("data", []),
    ],
)
def test_a_clinicians_words_name_families(workspace, stream, families):
    assert families_for(workspace, stream) == families


def test_streams_are_sorted_by_what_the_template_shows(clinic):
    shown = 'input: {codes: "*", families: [ecg-12lead-500hz-mv, cxr-radiograph-2d]}'
    clinic.edit("template.yaml", 'input: {codes: "*"}', shown + "\nexclude: {families: cxr-radiograph-2d}")
    streams = ["ECG", "x-ray", "CGM", "Death", "genome"]
    table, path = write_relevance(clinic.workspace, "clinic_death", streams)
    assert table.model_dump(exclude={"release", "template", "source"}) == {
        "declared": ("ecg-12lead-500hz-mv",),
        "declared_unstaged": ("cgm-5min-mgdl",),
        "banned": ("cxr-radiograph-2d",),
        "class_labels_dropped": ("Death",),
        "unmapped": ("genome",),
    }
    path.write_text(edited := "# Mine.\n" + path.read_text())
    assert write_relevance(clinic.workspace, "clinic_death")[0] == table and path.read_text() == edited
    path.write_text(edited.replace("12lead", "12led"))
    with pytest.raises(MedOmniError, match=r"relevance\.yaml.*Did you mean 'ecg-12lead"):
        write_relevance(clinic.workspace, "clinic_death")


def test_scoring_splits_encoder_use_by_the_table_of_the_latest_build(clinic):
    built, workspace = clinic.build(arms=("encoders",)), clinic.workspace
    labs, ecg = f"{LABS}__lab-trends", "ecg-12lead-500hz-mv__intervals"
    calls = [[(labs, 200)]] * 4 + [[(labs, 200), (ecg, 502)], [(ecg, 200)], [(ecg, 404)]] + [[]] * 3
    for place, own in enumerate(calls):
        agent = {
            "encoder_calls": [EncoderCall(encoder_id=name, path="x", status=status) for name, status in own],
            "encoder_use": EncoderUse(called=place < 6),
        }
        answers = [place / 10 if other == place else NOT_RUN for other in range(10)]
        write_run(workspace, built, "a", answers, arm="encoders", agent=agent)

    def split():
        (row,) = score(workspace, select(workspace, task=TASK)).rows
        return row.encoder_use, row.relevant_use, row.not_relevant_use

    assert split() == pytest.approx((0.6, 0.5, 0.2))
    write_relevance(workspace, "clinic_death", ["demographics"])
    again = clinic.build(arms=("encoders",))
    assert (again.manifest.content_hash, again.manifest.arms) == (
        built.manifest.content_hash,
        built.manifest.arms,
    )
    assert split() == pytest.approx((0.6, 0, 0.6))


def test_encoder_status_counts_the_templates_of_each_family(clinic):
    clinic.edit("template.yaml", '{codes: "*"}', '{codes: "*", families: [cgm-5min-mgdl, resp-flow]}')
    rows = EncoderStatus().run(clinic.workspace, "clinic").tables["families"]
    assert [(row["family"], row["status"], row["templates"]) for row in rows] == [
        ("cgm-5min-mgdl", "working", 1),
        ("clinical-measurement-irregular", "working", 1),
        ("clinical-record-table", "direct", 1),
        ("resp-flow", "working", 1),
    ]
    assert "planned" in {
        row["status"] for row in EncoderStatus().run(clinic.workspace, "").tables["families"]
    }
