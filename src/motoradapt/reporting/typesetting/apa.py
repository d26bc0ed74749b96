"""Statistics as the APA writes them in a sentence."""

import math
from typing import Any

from motoradapt.reporting.typesetting.digits import fixed, probability, with_limits
from motoradapt.reporting.typesetting.rich import Rich, joined, marked, rich


def bounded(number: Rich) -> Rich:
    """A number that cannot exceed 1 has no zero before its point."""
    return rich(str(number).replace("0.", ".", 1))


def p_value(value: float, is_adjusted: bool = True) -> Rich:
    shown = bounded(probability(value))
    return marked("{}*p* {}{}", "adjusted " * is_adjusted, "" if str(shown)[0] in "<>" else "= ", shown)


def degrees(df: float) -> Rich:
    return fixed(df, 0 if abs(df - round(df)) < 1e-6 else 1 if df >= 10 else 2)


def with_interval(value: float, lower: float, upper: float) -> tuple[Rich, Rich]:
    middle, low, high = with_limits(value, lower, upper)
    return middle, low and marked("95% CI [{}, {}]", low, high)


def estimate(name: Rich | str, value: float, lower: float, upper: float, unit: str = "") -> Rich:
    middle, limits = with_interval(value, lower, upper)
    return joined([middle and marked("{} = {}{}", name, middle, unit), limits], ", ")


def t_test(name: Rich | str, value: float, row: Any, unit: str = "") -> Rich:
    """An estimate with its interval, test, effect size and note, from a row of tests."""
    parts = [estimate(name, value, row.lower, row.upper, unit)]
    if not math.isnan(row.t):
        parts += [marked("*t*({}) = {}", degrees(row.df), fixed(row.t, 2)), p_value(row.p_adjusted)]
        parts += [marked("*g* = {}", fixed(row.effect_size, 2))]
    return joined([joined(parts, ", "), row.note], "; ")


def f_test(row: Any, p: Rich) -> Rich:
    """Box's test, from a row of an analysis of variance."""
    f = marked("*F*({}, {}) = {}", degrees(row.df_box), degrees(row.df_error_box), fixed(row.f_box, 2))
    return joined(
        [f, p, marked("η^{2}_{G} {}", "< .001" if row.ges < 0.001 else "= " + bounded(fixed(row.ges, 3)))], ", "
    )


def correlation(row: Any) -> Rich:
    r, low, high = (bounded(fixed(each, 2)) for each in (row.r, row.lower, row.upper))
    test = marked("*r*({}) = {}, 95% CI [{}, {}], {}", degrees(row.df), r, low, high, p_value(row.p_adjusted))
    return joined([test, row.note], "; ")
