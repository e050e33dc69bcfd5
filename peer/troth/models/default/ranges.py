"""Keeping a number in its range."""


def within(value: float, low: float, high: float) -> float:
    """Every outcome comes here many times, and `min` with `max` takes three times as long."""
    return low if value < low else high if value > high else value
