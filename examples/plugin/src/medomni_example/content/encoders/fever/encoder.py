from medomni.core.families.reading import read_table
from medomni.perception.encoder import Findings, Job, Unusable


def encode(job: Job) -> Findings:
    rows = read_table(job.family, job.path).rows
    if not {"code", "value"} <= set(rows.columns):
        raise Unusable("This is not a table of events.")
    readings = rows.filter(code="TEMPERATURE")["value"].drop_nulls()
    findings = Findings(text=f"{len(readings)} temperature readings.")
    findings.label("mean_temperature", readings.mean(), "Cel")
    return findings
