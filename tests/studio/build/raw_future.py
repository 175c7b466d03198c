"""When each raw column became known, written from the datasets' own descriptions and not from our packages.

`rewrite` deletes the rows, and scrambles the cells, that were not known at each patient's T.
"""

import polars as pl

C = pl.col
STORED = pl.max_horizontal("charttime", "storetime")


def day_end(column):
    return C(column).str.slice(0, 10) + " 23:59:59"


# table: (when the row came to exist, {when these later columns were filled in: columns})
DISCHARGE = C("_discharged")
INFUSION = pl.max_horizontal("starttime", "storetime")
MIMIC = {
    "hosp/patients": (pl.lit("0"), [(day_end("dod"), ["dod"])]),
    "hosp/admissions": (
        C("admittime"),
        [
            (C("dischtime"), ["dischtime", "deathtime", "discharge_location", "hospital_expire_flag"]),
            (C("edouttime"), ["edouttime"]),
        ],
    ),
    "hosp/transfers": (C("intime"), [(C("outtime"), ["outtime"])]),
    "hosp/services": (C("transfertime"), []),
    "hosp/diagnoses_icd": (DISCHARGE, []),
    "hosp/procedures_icd": (DISCHARGE, []),
    "hosp/drgcodes": (DISCHARGE, []),
    "hosp/hcpcsevents": (DISCHARGE, []),
    "hosp/labevents": (STORED, []),
    "hosp/microbiologyevents": (pl.coalesce("storetime", day_end("storedate"), pl.lit("9")), []),
    "hosp/omr": (day_end("chartdate"), []),
    "hosp/poe": (C("ordertime"), [(pl.lit("9"), ["order_status", "discontinued_by_poe_id"])]),
    "hosp/poe_detail": (C("_ordered"), []),
    "hosp/pharmacy": (C("entertime"), [(C("stoptime"), ["stoptime"]), (pl.lit("9"), ["status", "duration"])]),
    "hosp/prescriptions": (C("starttime"), [(C("stoptime"), ["stoptime"])]),
    "hosp/emar": (STORED, []),
    "hosp/emar_detail": (C("_given"), []),
    "icu/icustays": (C("intime"), [(C("outtime"), ["outtime", "last_careunit", "los"])]),
    "icu/chartevents": (STORED, []),
    "icu/datetimeevents": (STORED, []),
    "icu/outputevents": (STORED, []),
    "icu/inputevents": (
        INFUSION,
        [(C("endtime"), ["endtime", "amount", "totalamount", "rate", "statusdescription"])],
    ),
    "icu/ingredientevents": (INFUSION, [(C("endtime"), ["endtime", "amount", "rate", "statusdescription"])]),
    "icu/procedureevents": (INFUSION, [(C("endtime"), ["endtime", "value", "statusdescription"])]),
}
PARENTS = {
    "_discharged": ("hosp/admissions", "hadm_id", C("dischtime")),
    "_ordered": ("hosp/poe", "poe_id", C("ordertime")),
    "_given": ("hosp/emar", "emar_id", STORED),
}


def scrambled(column):
    if column == "dod":
        return pl.lit("2250-01-01")
    return pl.lit("2250-01-01 00:00:00" if column.endswith("time") else "1")


def rewrite_mimic(source, out, prediction_times):
    """Returns how many rows it deleted. Times compare as text."""

    def read(name):
        return pl.read_csv(source / f"{name}.csv.gz", infer_schema=False)

    t = C("subject_id").replace_strict({str(s): str(at) for s, at in prediction_times.items()}, default="99")
    deleted = 0
    for name, (exists, later) in MIMIC.items():
        rows = read(name)
        columns = rows.columns
        for helper in set(exists.meta.root_names()) & set(PARENTS):
            parent, key, time = PARENTS[helper]
            rows = rows.join(read(parent).select(key, time.alias(helper)), on=key, how="left")
        kept = rows.filter(exists <= t).with_columns(
            pl.when(time > t).then(scrambled(column)).otherwise(column).alias(column)
            for time, names in later
            for column in names
            if column in columns  # Dummy data has only the columns that are loaded.
        )
        deleted += len(rows) - len(kept)
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        kept.select(columns).sample(fraction=1, shuffle=True, seed=0).write_csv(out / f"{name}.csv")
    for dictionary in source.glob("*/d_*.csv.gz"):
        (out / dictionary.relative_to(source)).symlink_to(dictionary)
    return deleted


def rewrite_vitaldb(source, out):
    """T is the end of anaesthesia."""
    cases = pl.read_csv(source / "clinical_data.csv", infer_schema=False)
    out.mkdir()
    cases.with_columns(
        icu_days=pl.lit("9"),
        death_inhosp=pl.lit("1"),
        dis=pl.lit("9000000"),
    ).write_csv(out / "clinical_data.csv")
