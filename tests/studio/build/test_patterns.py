"""Code patterns, guard words and moments: as people type them, fuzzed, and at their limits."""

import fnmatch
import resource
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from medomni.core.errors import MedOmniError
from medomni.core.loading.expressions import sql
from medomni.core.loading.tallies import _fits
from medomni.core.loading.trees import path_regex
from medomni.core.timeline.codes import match_codes
from medomni.core.timeline.predicates import Match
from medomni.studio.contracts.code_patterns import as_regex, mention_regex
from medomni.studio.contracts.recipe import Codes, Guard, split_moment
from tests.studio.build.test_recipes import rows_of


def joined(*pieces, most=5):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=most).map("".join)


@given(
    st.lists(joined("a", "b", ".", "é", "\\", "(", "\n", "*", "?", "[a-b]", "[b]"), max_size=6),
    st.lists(joined("a", "b", ".", "é", "\\", "(", "\n", "[b]", most=3), min_size=1, max_size=20),
)
def test_both_engines_match_as_fnmatch_does(patterns, codes):
    expected = [any(code == p or fnmatch.fnmatchcase(code, p) for p in patterns) for code in codes]
    assert pl.Series(codes).str.contains(as_regex(patterns)).to_list() == expected
    assert match_codes(pa.array(codes), Match(pattern=as_regex(patterns))).tolist() == expected


@settings(max_examples=300)
@given(joined(*"aZ9-[]*?\\^$(){}|+,; _\0", "[9-1]", "[A-z]", "İ", most=8))
def test_any_code_or_word_is_refused_or_finds_itself(text):
    for field, regex in (("codes", as_regex), ("mentions", mention_regex)):
        try:
            Guard.model_validate({field: text})
        except ValidationError:
            continue
        assert pl.Series([text]).str.contains(regex([text])).item()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("HEART_FAILURE", True),
        ("DX//Heart  failures", True),
        ("heart-failure", True),
        ("Sweetheart failure", False),
    ],
)
def test_a_phrase_is_found_however_its_words_are_joined(text, found):
    assert pl.Series([text]).str.contains(mention_regex(["heart failure"])).item() == found


@pytest.mark.parametrize(
    ("word", "found", "passed"),
    [
        (
            "BUN",
            ["BUN", "bun/cr", "BUN_ApacheIV", "BunScore", "high BUNs", "BUN2"],
            ["Bundle", "BUNDLE", "bunion"],
        ),
        ("aki", ["AKI stage 2", "(AKI)"], ["Akinesia"]),
        ("BUN*", ["BUN", "Bundle"], ["Abundant"]),
        ("CVVH", ["CVVHDF"], []),
        ("neph", ["Nephrology"], ["Epinephrine"]),
    ],
)
def test_an_abbreviation_is_a_whole_word_and_a_longer_word_a_stem(word, found, passed):
    texts = pl.Series(found + passed)
    assert texts.filter(texts.str.contains(mention_regex(Guard(mentions=word).mentions))).to_list() == found


@settings(max_examples=300)
@given(
    joined("T", "end", "left", " ", "+", "-", "7", "1.5", "9" * 30, "d", "h", "m", "e9", "٣", "\n", most=6)
)
def test_any_moment_is_read_or_refused(text):
    try:
        name, offset = split_moment(text)
    except ValueError as error:
        assert str(error).endswith(".")
    else:
        assert name.isidentifier() and abs(offset) < 2**62


@pytest.mark.parametrize("text", ["T + 7d", "T+7d", " T +7 days ", "T + 168H", "+1w", "7d"])
def test_spellings_of_one_moment(text):
    assert split_moment(text) == ("T", 7 * 86_400 * 10**6)


@settings(max_examples=300)
@given(
    joined("a", " ", "(", ")", "'", '"', "1", "+", ",", "*", "CASE ", " END", "SELECT ", "DATE", "::", most=7)
)
def test_any_sql_is_read_or_refused(text):
    try:
        assert isinstance(sql(text), pl.Expr)
    except MedOmniError as error:
        assert repr(text) in str(error)


@pytest.mark.parametrize(
    "written",
    ["survey//ITEM*", "SURVEY//item", '" SURVEY//item*"', "SURVEY//item.1", '"SURVEY//item1, SURVEY//item2"'],
)
def test_a_mistyped_guard_is_refused_even_where_it_may_be_absent(clinic, written):
    clinic.edit("template.yaml", "input:", f"exclude: {{if_present: {written}}}\ninput:")
    assert "matches nothing, but clinic has 'SURVEY//item1'" in clinic.refusal()


def test_a_rare_code_may_be_absent(clinic):
    clinic.edit("template.yaml", "input:", "exclude: {if_present: [SURVEY//pain*, SURVEY//item1]}\ninput:")
    assert {"SURVEY//item2"} == {"SURVEY//item1", "SURVEY//item2"} & {
        r["code"] for r in rows_of(clinic.build())
    }


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("template.yaml", "input:", "exclude:\n  mentions: mood, item\ninput:", "as an item of a list"),
        ("template.yaml", "input:", "exclude: {mentions: 'm*od'}\ninput:", "no wildcard"),
        ("template.yaml", "input:", "exclude: {codes: 'LAB//[9-0]*'}\ninput:", "runs backwards"),
        ("n10.yaml", "select", "require: [{none: {codes: MEDS_DEATH, from: T}}]\nselect", "T to T is empty"),
        ("n10.yaml", "select", "require: [{none: {codes: LAB*, from: anchor + 2d}}]\nselect", "is empty"),
        ("n10.yaml", "select", "require: [{none: {codes: LAB*, to: end - 1d}}]\nselect", "takes no offset"),
        ("package.yaml", "file: labs", "tree: '{id}/*a*b*c*d*'", "at most 4"),
        ("package.yaml", "file: labs", "tree: '{patient id}/*'", "cannot name a column"),
    ],
)
def test_what_would_be_misread_is_refused(clinic, file, old, new, message):
    clinic.edit(file, old, new)
    assert message in clinic.refusal()


def test_a_rule_cannot_read_an_age_that_only_evidence_has(clinic):
    birth = "      - {code: MEDS_BIRTH, known: admitted - INTERVAL '10 years'}\n"
    clinic.edit("package.yaml", "      - {code: ADMISSION", birth + "      - {code: ADMISSION")
    clinic.edit("n10.yaml", "select", "require: [{name: adult, none: {codes: AGE, below: 18}}]\nselect")
    assert "exists: {codes: MEDS_BIRTH, to: T - 18y}" in clinic.refusal()
    clinic.edit("n10.yaml", "none: {codes: AGE, below: 18}", "exists: {codes: MEDS_BIRTH, to: T - 18y}")
    assert "The step 'adult' left 0" in clinic.refusal()


def test_a_tree_can_name_a_column_twice():
    fits = path_regex("{id}/{ID}_*.hea").fullmatch
    assert (fits("7/7_a.hea").groupdict(), fits("7/8_a.hea")) == ({"id": "7"}, None)


def test_definitions_that_double_are_refused(clinic):
    levels = "".join(f"  d{i}: [{{definition: d{i + 1}}}, {{definition: d{i + 1}}}]\n" for i in range(60))
    clinic.edit("labels.yaml", "labels:", f"definitions:\n{levels}  d60: [{{any: {{codes: LAB*}}}}]\nlabels:")
    clinic.edit("n10.yaml", "select", "require: [{definition: d0}]\nselect")
    assert "over 200 requirements" in clinic.refusal()


@pytest.mark.parametrize(
    "codes",
    [
        [f"A{i}" for i in range(2_001)],
        [f"*{i}" for i in range(101)],
        ["A" * 501],
        [f"{i:0500}" for i in range(201)],
    ],
)
def test_a_list_past_its_limit_is_refused(codes):
    with pytest.raises(ValidationError):
        Codes(codes=codes)


@pytest.mark.parametrize("regex", ["(?=a)a", r"(a)\1", "((a{1000}){1000}){1000}"])
def test_a_tally_refuses_what_linear_time_cannot_match(regex):
    with pytest.raises(MedOmniError, match="Simplify them"):
        _fits((regex,), "a")


def test_mentions_are_bounded():
    most = [f"{i:0100}" for i in range(200)]
    assert pl.Series([most[-1]]).str.contains(mention_regex(Guard(mentions=most).mentions)).item()
    for past in ([*most, "one more"], ["a" * 101]):
        with pytest.raises(ValidationError, match="at most"):
            Guard(mentions=past)


AT_THE_LIMITS = """
import polars as pl
from medomni.core.loading.tallies import _fits
from medomni.studio.contracts.code_patterns import as_regex
from medomni.studio.contracts.recipe import Codes
codes = pl.Series([f"DIAGNOSIS//ICD//10//I{i * 7919 % 100_000:05}" for i in range(100_000)])
for patterns, expected in (
    ([f"DIAGNOSIS//ICD//10//I{i:04}*" for i in range(2_000)], 20_000),
    ([f"*S*{i % 10}*?{i}*X" for i in range(20)], 0),
    (["a" * i for i in range(1, 440)], 0),
):
    assert codes.str.contains(as_regex(Codes(codes=patterns).codes)).sum() == expected
assert not _fits(("(a+)+b",), "a" * 5_000)
"""


def test_lists_at_their_limits_are_matched_under_a_cap():
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    subprocess.run([sys.executable, "-c", AT_THE_LIMITS], check=True, preexec_fn=cap)
