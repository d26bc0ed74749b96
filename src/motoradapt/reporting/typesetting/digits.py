"""How many digits a number is worth."""

import math

from motoradapt.reporting.typesetting.rich import Rich, marked, rich

ALPHA = 0.05
_SMALLEST, _LARGEST = 1e-4, 1e6
"""Beyond these, a power of ten is easier to read than the zeros."""


def _decimals(size: float, figures: int) -> int:
    return figures - 1 - int(f"{size:.{figures - 1}e}".partition("e")[2])


def fixed(value: float, decimals: int) -> Rich:
    if not math.isfinite(value):
        return rich("" if math.isnan(value) else "∞" if value > 0 else "−∞")
    if value and (abs(value) >= _LARGEST or (decimals > 6 and abs(value) < _SMALLEST)):
        digits, power = f"{value:.1e}".split("e")
        return rich(f"{digits} × 10".replace("-", "−")) + rich(str(int(power)).replace("-", "−"), "sup")
    return rich(f"{value:z.{0 if decimals > 6 and not value else decimals}f}".replace("-", "−"))


def _usual_decimals(value: float) -> int:
    """Three significant figures, and a fourth for a retention close below 1."""
    if not math.isfinite(value) or value == 0:
        return 0
    return 4 if 0.99 < value < 1 else 7 if abs(value) < _SMALLEST else max(_decimals(abs(value), 3), 0)


def number(value: float) -> Rich:
    return fixed(value, _usual_decimals(value))


def places(estimate: float, lower: float, upper: float) -> int | None:
    """The decimals down to the second figure of the interval's half-width, if it has one.

    Up to two more are kept for an estimate that a lopsided interval dwarfs, or a limit that would pass for 0.
    """
    arms = [arm for arm in (estimate - lower, upper - estimate) if math.isfinite(arm)]
    if not arms or (reach := sum(arms) / len(arms)) <= 1e-9 * abs(estimate):
        return None
    least = max(_decimals(reach, 2), 0)
    wanted = [_decimals(max(abs(estimate), min(arms)), 2)] if estimate else []
    wanted += [_decimals(abs(limit), 1) for limit in (lower, upper) if math.isfinite(limit) and limit]
    return max([least, *(count for count in wanted if count <= least + 2)])


def with_limits(estimate: float, lower: float, upper: float, like: int = 0) -> tuple[Rich, Rich, Rich]:
    """All three to the same place, which goes one further if that lines them up with others of `like` decimals."""
    if (own := places(estimate, lower, upper)) is None:
        return number(estimate), number(lower), number(upper)
    decimals = own + (like > own)
    return fixed(estimate, decimals), fixed(lower, decimals), fixed(upper, decimals)


def interval(estimate: float, lower: float, upper: float, like: int = 0) -> Rich:
    if math.isnan(lower) or math.isnan(upper) or estimate == lower == upper == 0:
        return number(estimate)
    return marked("{} [{}, {}]", *with_limits(estimate, lower, upper, like))


def probability(value: float) -> Rich:
    """Never rounded to 0, to 1, or onto the level of the tests from either end."""
    if value < 0.001:
        return rich("< 0.001")
    if value > 0.99:
        return rich("> 0.99")
    decimals = 3 if value < 0.1 else 2
    while decimals < 6 and value not in (ALPHA, 1 - ALPHA) and round(value, decimals) in (ALPHA, 1 - ALPHA):
        decimals += 1
    return fixed(value, decimals)


def stated(name: Rich | str, value: float) -> Rich:
    """As in "p = 0.03" and "p < 0.001"."""
    shown = probability(value)
    return name + rich(" " if str(shown)[0] in "<>" else " = ") + shown
