import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motoradapt.models.builtin import MODELS
from motoradapt.reporting.paper.references import LIBRARY, cited_in
from motoradapt.reporting.typesetting import digits
from motoradapt.reporting.typesetting.grid import typeset
from motoradapt.reporting.typesetting.labels import symbol
from motoradapt.reporting.typesetting.rich import Span, marked, rich


@pytest.mark.parametrize(
    ("numbers", "written"),
    [
        ((0.956255, 0.939, 0.9701), "0.956 [0.939, 0.970]"),
        ((0.553907, 0.391, 0.752), "0.55 [0.39, 0.75]"),
        ((-19.66, -28.7, -10.6), "−19.7 [−28.7, −10.6]"),
        ((0.3, 0.0004, 0.6), "0.3000 [0.0004, 0.6000]"),
        ((0.3, 1e-12, 0.6), "0.30 [0.00, 0.60]"),
        ((1.54, 1.1, 900), "1.5 [1.1, 900.0]"),
        ((53.2, 25.1, np.inf), "53 [25, ∞]"),
        ((np.inf, 40.2, np.inf), "∞ [40.2, ∞]"),
        ((0.99947, np.nan, np.nan), "0.9995"),
        ((2.57e-6, np.nan, np.nan), "2.6 × 10−6"),
        ((np.nan, np.nan, np.nan), ""),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_supports(numbers, written):
    assert str(digits.interval(*numbers)) == written


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(1e-3, 1e3))
def test_rounding_moves_nothing_by_much_of_the_interval(estimate, below, above):
    numbers = estimate, estimate - below, estimate + above
    for exact, shown in zip(numbers, digits.with_limits(*numbers), strict=True):
        assert abs(float(str(shown).replace("−", "-").replace(" × 10", "e")) - exact) <= 0.03 * (below + above)


def test_a_p_value_stays_on_its_side_of_the_level():
    shown = [str(digits.probability(p)) for p in (0, 0.0012, 0.04996, 0.05004, 0.05, 0.456, 1)]
    assert shown == ["< 0.001", "0.001", "0.04996", "0.05004", "0.050", "0.46", "> 0.99"]


def test_symbols():
    assert symbol("a_fast").spans == (Span("a", "italic"), Span("fast", "sub"))
    assert symbol("time_constant_slow_in_clamp").spans == (Span("τ"), Span("slow, clamp", "sub"))
    assert [str(symbol(name, column="hit")) for name in ("b[1]", "sd_state[late]", "break_length")] == [
        "b (hit = 1)",
        "σstate (late)",
        "break length",
    ]


def test_marks_are_read_in_templates_alone():
    assert marked("*p* of {}", "*a*_{b}{}").spans == (Span("p", "italic"), Span(" of "), Span("*a*_{b}{}"))


def test_a_table_joins_its_intervals_and_sets_its_notes_below():
    table = pd.DataFrame(
        {"model": "m", "parameter": ["a", "a", "b"], "group": ["p", "n_first", "p"], "difference": [0.5, 0.25, np.nan]}
        | {"lower": [0.1, 0.2, np.nan], "upper": [0.9, 0.3, np.nan], "p": [0.02, 1e-9, np.nan], "effect_size": np.nan}
        | {"note": ["", "", "not tested"], rich("p"): 1e-3}
    )
    grid = typeset(table)
    assert [str(c.heading) for c in grid.columns] == ["Parameter", "Group", "Difference [95% CI]", "p", "Note", "p"]
    assert [[*map(str, row)] for row in grid.rows] == [
        ["a", "p", "0.500 [0.100, 0.900]", "0.020", "", "0.00100"],
        ["", "n_first", "0.250 [0.200, 0.300]", "< 0.001", "", "0.00100"],
        ["b", "p", "", "", "1", "0.00100"],
    ]
    assert (grid.titles, str(grid.notes)) == ({0: rich("m")}, "(1) not tested.")


def test_every_built_in_model_s_source_has_its_references():
    for model in MODELS.values():
        assert sorted(r.year for r in cited_in(model.source)) == sorted(re.findall(r"\b20\d\d\b", model.source))
    assert cited_in("Smith and Jones 2006; Kim 2018") == []
    assert len({reference.key for reference in LIBRARY}) == len(LIBRARY)
