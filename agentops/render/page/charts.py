"""Counts by day, as stacked bars over time."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date

import msgspec

_MOST_BARS = 40
_FEWEST_BARS = 7

# Each unit numbers its periods, and names one by its number.
_UNITS: dict[str, tuple[Callable[[date], int], Callable[[int], str]]] = {
    "day": (date.toordinal, lambda n: str(date.fromordinal(n))),
    "week": (lambda day: (day.toordinal() + 6) // 7, lambda n: str(date.fromordinal(n * 7 - 6))),
    "month": (lambda day: day.year * 12 + day.month - 1, lambda n: f"{n // 12}-{n % 12 + 1:02}"),
    "year": (lambda day: day.year, str),
}


class Bar(msgspec.Struct, frozen=True):
    label: str
    counts: dict[str, int]


class Chart(msgspec.Struct, frozen=True):
    """`totals` holds the series that occur, bottom first, and `top` is the height of the highest bar."""

    title: str
    noun: str
    unit: str
    totals: dict[str, int]
    bars: list[Bar]
    top: int


def chart(title: str, noun: str, counts: Mapping[tuple[str, str], int], series: Sequence[str]) -> Chart:
    dated = []
    for (day, name), count in counts.items():
        # The ledger's format allows dates that never were.
        with contextlib.suppress(ValueError):
            dated.append((date.fromisoformat(day), name, count))
    if not dated:
        return Chart(title, noun, "day", {}, [], 0)
    first, last = min(dated)[0], max(dated)[0]
    unit = next((name for name, (number, _) in _UNITS.items() if number(last) - number(first) < _MOST_BARS), "year")
    number, label = _UNITS[unit]
    sums: Counter[tuple[int, str]] = Counter()
    for when, name, count in dated:
        sums[number(when), name] += count
    periods = range(max(min(number(first), number(last) - _FEWEST_BARS + 1), 1), number(last) + 1)
    totals = {str(name): total for name in series if (total := sum(sums[n, name] for n in periods))}
    bars = [Bar(label(n), {name: sums[n, name] for name in totals}) for n in periods]
    return Chart(title, noun, unit, totals, bars, max(sum(bar.counts.values()) for bar in bars))
