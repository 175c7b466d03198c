"""A column is read alike, whatever its header is and whether or not a rule quotes it."""

import pytest

from medomni.core.errors import MedOmniError

AT = "2020-03-04 16:50"
SPELLINGS = [("Result", "Result"), ("Lab Result", "Lab Result"), ("Result (mg)", '"Result (mg)"')]


def readings(loaded):
    return loaded.events.filter(code="LAB").select("numeric_value", "text_value").rows()


@pytest.mark.parametrize("header", ["Result Value", "24h_urine", "1st result"])
def test_a_header_is_not_taken_for_an_expression_with_an_alias(load_rows, header):
    rows = [{"id": 1, "Seen At": AT, "result": 1, header: 7}]
    loaded = load_rows(rows, [{"code": "LAB", "known": "Seen At", "value": header}], times=["Seen At"])
    assert readings(loaded) == [(7, None)]


@pytest.mark.parametrize("text", ["Result (mg)", "result + 1 mg"])
def test_what_is_neither_a_header_nor_sql_is_refused_with_how_to_quote(load_rows, text):
    rule = {"code": "LAB", "known": "seen", "value": text}
    with pytest.raises(MedOmniError, match=r"(?s)not a valid SQL expression.*in double quotes"):
        load_rows([{"id": 1, "seen": AT, "result": 1}], [rule], times=["seen"])


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize(("header", "named"), SPELLINGS)
def test_values_keep_their_thousands_units_and_bounds(load_rows, header, named, is_declared):
    rows = [{"id": n, "seen": AT, header: cell} for n, cell in enumerate(["1,234.5", "2.5 mg", "<0.5"], 1)]
    rule = {"code": "LAB", "known": "seen", "value": named, "unit": "mg"}
    loaded = load_rows(rows, [rule], times=["seen"], numbers=[header] * is_declared)
    assert readings(loaded) == [(1234.5, None), (2.5, None), (None, "<0.5")]


@pytest.mark.parametrize(("no", "yes", "odd", "asked"), [("N", "Y", "y", "'Y'"), (0, 1, 2, "1")])
def test_a_misspelt_outcome_in_a_quoted_column_is_in_doubt(load_rows, no, yes, odd, asked):
    rows = [{"id": n, "seen": AT, "Has Died": {1: odd, 2: yes}.get(n, no)} for n in range(1, 21)]
    death = {"code": "MEDS_DEATH", "known": "seen", "where": f'"Has Died" = {asked}'}
    loaded = load_rows(rows, [death], times=["seen"], numbers=["Has Died"] if no == 0 else [])
    assert set(loaded.by_subject("MEDS_DEATH")) == {2}
    assert loaded.doubts.select("subject_id", "code").rows() == [(1, "MEDS_DEATH")]
