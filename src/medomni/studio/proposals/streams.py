"""Finds the families that a clinician means by a stream of data, such as `arterial line`."""

import re

from medomni.core.families.registry import get_family, list_families
from medomni.core.loading.package import find_package, package_names
from medomni.core.workspace import Workspace

# From clinicians' words to those of the family files.
_SYNONYMS = {
    r"ekg|electrocardiogra\w+": "ecg",
    r"x.?rays?|cxr": "radiograph",
    r"(arterial|a|art).line|arterial waveforms?": "abp",
    r"lab(oratory)? (results|tests|values)|labs?|blood tests?|bloods|vitals|vital signs": "measurement",
    r"ehr|demographics|diagnoses|medications|procedures|surveys?|questionnaires?": "clinical record",
    r"notes?|(radiology )?reports?|discharge summar\w+": "text",
    r"pleth|photoplethysmogra\w+": "ppg",
    r"(pulse )?oximetry|oxygen saturation": "spo2",
    r"et.?co2|capnogram": "capnography",
    r"polysomnogra\w+": "psg",
    r"echocardiogra\w+": "echo",
    r"heart rate": "hr",
    r"respiratory": "respiration",
    r"retinal": "retina",
    r"photo(graph)?s?": "photography",
    r"data|signals?|recordings?|images?|imaging|the|of|from|a": "",
}


def words_of(text: str) -> set[str]:
    text = text.casefold()
    for pattern, word in _SYNONYMS.items():
        text = re.sub(rf"\b(?:{pattern})\b", word, text)
    return {word.removesuffix("s") for word in re.findall(r"\d+|[^\W\d_]+", text)}


def families_for(workspace: Workspace, stream: str) -> list[str]:
    """The families whose id and modality hold all of the stream's words or, if none, whose summary does."""
    families = list_families(workspace)
    if (exact := stream.strip().casefold()) in families:
        return [exact]
    if not (wanted := words_of(stream)):
        return []
    names = {f.id: words_of(f"{f.id} {f.modality}") for f in families.values() if f.status != "deprecated"}
    return [family for family, words in names.items() if wanted <= words] or [
        family for family, words in names.items() if wanted <= words | words_of(families[family].summary)
    ]


def supplied_for(workspace: Workspace, stream: str, dataset: str) -> list[str]:
    """Those of the stream's families that the dataset can have. Any dataset can have tables."""
    families = families_for(workspace, stream)
    if not families or dataset not in package_names(workspace):
        return families
    recordings = find_package(workspace, dataset).config.recordings
    return [one for one in families if one in recordings or get_family(one, workspace).kind == "table"]
