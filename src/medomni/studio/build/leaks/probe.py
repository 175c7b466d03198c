"""Looks for anything in the evidence that gives the answer away by itself, guarded or not."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from medomni.core.timeline.series import Floats
from medomni.studio.build.cohorts.code_patterns import as_regex
from medomni.studio.build.cohorts.pool import SMALLEST_CLASS, answer
from medomni.studio.build.leaks.subject import Checked, NotApplicable

NEAR_PERFECT = 0.97  # As an AUC, or as a rank correlation with a number.
_SURE_Z = 5.0  # Among many thousands of features, a few separate a handful of patients by chance.
_LEAST_COVERAGE = 0.5  # Of each class, for a value that not everyone has.
_MOST_TERMS, _EXACT = 15, 0.995


def _features(shown: pl.DataFrame) -> pl.DataFrame:
    """anchor, feature, x, and `counted`: whether a patient without the row has x = 0, and not no x."""
    code, value = pl.col("code"), pl.col("value")
    timed = shown.filter(pl.col("offset").is_not_null())
    worded = shown.filter(pl.col("text").str.len_chars() < 40, ~code.str.starts_with("FILE//"))
    named = {
        "the count of {}": (shown, code, pl.len(), True),
        "the count of all {} events": (shown, code.str.split("//").list.first(), pl.len(), True),
        "the count of {} events": (shown, pl.lit("all"), pl.len(), True),
        "the text {}": (worded, pl.format("{} = {}", code, "text"), pl.lit(1), True),
        "the last value of {}": (shown.drop_nulls("value"), code, value.last(), False),
        "the highest value of {}": (shown.drop_nulls("value"), code, value.max(), False),
        "the lowest value of {}": (shown.drop_nulls("value"), code, value.min(), False),
        "the time of the last {}": (timed, code, pl.col("offset").max(), False),
    }
    return pl.concat(
        rows.with_columns(key=key)
        .group_by("anchor", "key")
        .agg(x=x.cast(pl.Float64))
        .select("anchor", "x", feature=pl.format(name, "key"), counted=counted)
        for name, (rows, key, x, counted) in named.items()
    )


def _separating(features: pl.DataFrame, is_positive: pl.Series) -> list[str]:
    """Mann-Whitney for all features at once. Counts are above zero, so the absent tie for the lowest rank."""
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    y, counted, p, q = pl.col("y"), pl.col("counted"), pl.col("p"), pl.col("q")
    present = (
        features.with_columns(y=pl.lit(is_positive).gather("anchor"))
        .group_by("feature")
        .agg(
            counted.first(),
            p=y.sum().cast(pl.Float64),
            q=(~y).sum().cast(pl.Float64),
            ranks=pl.col("x").rank().filter(y).sum(),
        )
    )
    absent_p, absent_q = (positives - p) * counted, (negatives - q) * counted
    wins = pl.col("ranks") - p * (p + 1) / 2 + p * absent_q + absent_p * absent_q / 2
    all_p, all_q = p + absent_p, q + absent_q
    lead = (wins / (all_p * all_q) - 0.5).abs()
    z = lead / ((all_p + all_q + 1) / (12 * all_p * all_q)).sqrt()
    flagged = present.filter(
        lead >= NEAR_PERFECT - 0.5,
        all_p >= max(SMALLEST_CLASS, _LEAST_COVERAGE * positives),
        all_q >= max(SMALLEST_CLASS, _LEAST_COVERAGE * negatives),
        (z >= _SURE_Z) | ((lead == 0.5) & (all_p + all_q == positives + negatives)),
    )
    return sorted(flagged["feature"])


def _telling(features: pl.DataFrame, answers: pl.Series, classes: tuple[int, ...] | None) -> list[str]:
    if classes:
        return [feature for edge in classes[1:] for feature in _separating(features, answers >= edge)]
    agreement = pl.corr("x", "y", method="spearman").abs().fill_nan(0)
    with_answers = features.with_columns(y=pl.lit(answers).gather("anchor"))
    summary = with_answers.group_by("feature").agg(patients=pl.len(), agreement=agreement)
    enough = max(20, _LEAST_COVERAGE * len(answers))
    return sorted(
        summary.filter(pl.col("agreement") >= NEAR_PERFECT, pl.col("patients") >= enough)["feature"]
    )


def _file_sizes(checked: Checked) -> pl.DataFrame:
    """Only the cohort's files are staged."""
    rows = [
        (anchor, float(path.stat().st_size), f"the size of the {file.reference['family']} files", True)
        for anchor, evidence in enumerate(checked.evidence)
        for file in evidence.files
        for path in file.parts.values()
    ]
    schema = {"anchor": pl.Int64, "x": pl.Float64, "feature": pl.String, "counted": pl.Boolean}
    return (
        pl.DataFrame(rows, schema, orient="row")
        .group_by("anchor", "feature", "counted")
        .agg(pl.col("x").sum())
    )


def no_single_feature(checked: Checked) -> Iterator[str]:
    rules, codes = checked.task.evidence, checked.table.codes
    features = pl.concat(_features(rules.apply(known, codes)) for known in checked.sample_known())
    sizes = _file_sizes(checked)
    for target in checked.task.targets:
        telling = _telling(features, checked.sample[answer(target)], target.classes)
        telling += _telling(sizes, pl.Series(checked.built.answers(target.name)), target.classes)
        for feature in telling:
            yield f"{target.name} is told almost perfectly by {feature}. Guard it, or correct its time."


def _terms_of_sum(columns: Floats, total: Floats) -> list[int]:
    """The columns, taken greedily, of which `total` is a weighted sum; none if there are no such few."""
    residual, remaining = total - total.mean(), columns - columns.mean(axis=0)
    variance, terms = float(residual @ residual), list[int]()
    for _ in range(min(_MOST_TERMS, len(total) // 5) if variance and columns.size else 0):
        lengths = np.linalg.norm(remaining, axis=0)
        directions = remaining / np.where(lengths > 1e-6, lengths, np.inf)
        terms.append(int(np.argmax(np.abs(residual @ directions))))
        best = directions[:, terms[-1]]
        residual, remaining = (
            residual - best * (best @ residual),
            remaining - np.outer(best, best @ remaining),
        )
        if residual @ residual <= (1 - _EXACT) * variance:
            return terms
    return []


def no_formula(checked: Checked) -> Iterator[str]:
    """A guarded score is no secret while its items are shown."""
    if not checked.task.definition.template.hidden_fact:
        raise NotApplicable("it is not a hidden-fact task")
    is_source = pl.col("code").str.contains(
        as_regex(p for r in checked.task.reads if r.in_label for p in r.codes.patterns)
    )

    def last_values(events: pl.DataFrame) -> pl.DataFrame:
        return (
            events.drop_nulls("value").group_by("anchor", "code").agg(pl.col("value").last().cast(pl.Float64))
        )

    parts = [
        (
            last_values(known.filter(is_source)),
            last_values(checked.task.evidence.apply(known, checked.table.codes)),
        )
        for known in checked.sample_known()
    ]
    sources, shown = (pl.concat(frames) for frames in zip(*parts, strict=True))
    for (source,), totals in sources.sort("code").group_by("code", maintain_order=True):
        theirs = shown.join(totals, on="anchor", how="semi").filter(
            pl.len().over("code") >= 0.9 * len(totals)
        )
        if theirs.is_empty():
            continue
        wide = theirs.sort("code").pivot("code", index="anchor", values="value")
        wide = wide.join(totals.select("anchor", _total="value"), on="anchor")
        items = wide.drop("anchor", "_total")
        # Patients with every common item come first; filling gaps would blur an exact sum.
        for rows in (wide.drop_nulls(), wide.fill_null(strategy="mean")):
            if len(rows) and (
                terms := _terms_of_sum(rows.select(items.columns).to_numpy(), rows["_total"].to_numpy())
            ):
                named = ", ".join(sorted(items.columns[i] for i in terms))
                yield f"{source} can be worked out from {named}. Guard them."
                break
