import pytest

from medomni.core.errors import MedOmniError
from medomni.core.families.names import ChannelNames
from medomni.core.families.registry import get_family, list_families

OWN = """\
id: gut-sounds
summary: Bowel sounds.
modality: sound
read_by: rule-extractor
status: declared
protocol: {format: edf, channels: [sound], rate_hz: 500}
accepts: {channels: {microphone: sound}}
"""


def add(workspace, text, name="gut-sounds"):
    (workspace.content / "families").mkdir(parents=True)
    (workspace.content / "families" / f"{name}.yaml").write_text(text)


def test_37_families_are_in_use_and_6_deprecated():
    statuses = [family.status for family in list_families().values()]
    assert (len(statuses), statuses.count("deprecated")) == (43, 6)


@pytest.mark.parametrize(
    ("family", "source", "canonical"),
    [
        ("eeg-sleep-6ch-200hz-uv", "EEG C3-A2", "c3-m2"),
        ("ecg-1lead-200hz-uv", "ECG I", "ecg"),
        ("ecg-1lead-200hz-uv", "EKG", "ecg"),
        ("ecg-monitor-3to5lead-250hz-continuous", "MLII", "ii"),
        ("ecg-monitor-3to5lead-250hz-continuous", "SNUADC/ECG_V5", "v"),
        ("ecg-12lead-500hz-mv", "AVR, ", "aVR"),
        ("emg-limb-200hz-uv", "arm left", "arm-left"),
        ("resp-effort-rip-2ch-50hz", "abd", "abdomen"),
        ("psg-cardiorespiratory-4ch-200hz-mixed", "Abdomen", "abd"),
        ("resp-flow", "Flow_Patient", "derived-flow"),
    ],
)
def test_aliases(family, source, canonical):
    assert ChannelNames(get_family(family)).match(source)[1] == canonical


def test_a_workspace_adds_a_family(workspace):
    add(workspace, OWN)
    assert get_family("gut-sounds", workspace).kind == "signals"
    assert "gut-sounds" not in list_families()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("microphone: sound", "microphone: noise", "alias leads to 'noise'"),
        (", rate_hz: 500", "", "needs protocol.rate_hz"),
        ("id: gut-sounds", "id: other", "must be the file's name"),
    ],
)
def test_a_wrong_family_file_is_explained(workspace, old, new, message):
    add(workspace, OWN.replace(old, new))
    with pytest.raises(MedOmniError, match=message):
        get_family("gut-sounds", workspace)


def test_an_unknown_family_suggests_the_near_one():
    with pytest.raises(MedOmniError, match="cgm-5min-mgdl"):
        get_family("cgm")
