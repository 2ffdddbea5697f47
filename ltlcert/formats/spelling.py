"""Numbers and names in the forms that other programs accept."""

from flint import fmpq

_MOST_DECIMALS = 15


def exact_text(value: fmpq) -> str:
    """A short decimal if there is one, because spreadsheets take 2/5 for a date. Otherwise the fraction."""
    scaled = value * 10**_MOST_DECIMALS
    if scaled.q != 1 or value >= 1:
        return str(value)
    return f"0.{int(scaled.p):0{_MOST_DECIMALS}}".rstrip("0")
