import pytest

from dishloop._support.spreadsheet import safe_cell


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-x", "@SUM(A1)", "\tx", "\rx", "  =1", "＝1", "'=1"]
)
def test_a_formula_becomes_text(text):
    assert safe_cell(text) == "'" + text


@pytest.mark.parametrize("value", ["dish 1", "a=b", "'quoted'", "", -1.5, 0, None])
def test_all_else_is_left_alone(value):
    assert safe_cell(value) == value
