"""Keeping users' text as text in a CSV file."""

import re

# Spreadsheets may skip blanks before a formula, and some take the full-width signs too. Text that
# already has apostrophes there gets one more, so that no two labels become the same.
FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def safe_cell[Value](value: Value) -> Value | str:
    """Put an apostrophe before text that a spreadsheet would run. Numbers are left alone."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
