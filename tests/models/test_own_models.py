import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import motoradapt as ma
from motoradapt.engine.kernels.emit import emit
from motoradapt.engine.kernels.points import evaluate_settings
from motoradapt.models.calculus import evaluate, jacobian
from motoradapt.models.equations import equations
from motoradapt.models.expression import as_expr, symbol
from motoradapt.models.tracing import trace

TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.04, "sd_state": 0.5, "sd_output": 3}
RETYPED = ma.Model(
    "retyped",
    states=["quick", "steady"],
    parameters=[ma.retention("a_fast"), ma.learning_rate("b_fast"), ma.retention("a_slow"), ma.learning_rate("b_slow")],
    constraints=[ma.ordering("a_fast", "a_slow"), ma.ordering("b_slow", "b_fast")],
    output=lambda x, p, trial: x.quick + x.steady,
    update=lambda x, e, p, trial: (p.a_fast * x.quick + p.b_fast * e, p.a_slow * x.steady + p.b_slow * e),
)
FILE = """
import motoradapt as ma

mine = ma.Model("mine", ["x"], [ma.learning_rate("b")],
                lambda x, p, t: x.x, lambda x, e, p, t: {retention} * x.x + p.b * e)
"""


@pytest.fixture(scope="module")
def data():
    return ma.simulate("two-rate", "rebound", set=TRUTH, participants=3)


def test_two_rate_retyped_gives_the_same_likelihood(data):
    scores = ma.fit(data, ["two-rate", RETYPED]).fits.pivot(index="participant", columns="model")["log_likelihood"]
    np.testing.assert_allclose(scores["retyped"], scores["two-rate"], rtol=0, atol=1e-9)


def test_a_model_gets_its_equations_printed():
    assert equations(trace(RETYPED, {}))[:2] == ["output = quick + steady", "quick′ = a_fast · quick + b_fast · error"]
    assert equations(trace(ma.get_model("gain-specific"), {}))[1] == "up′ = max(0, a · up + b · error)"


def test_an_edited_model_is_never_answered_from_a_cache(data, tmp_path):
    for retention in (0.91, 0.97):
        (tmp_path / "models.py").write_text(FILE.format(retention=retention))
        own = ma.fit(data, f"{tmp_path / 'models.py'}:mine", checkpoints=tmp_path / "kept").fits
        builtin = ma.fit(data, "single-state", fix={"a": retention}).fits
        np.testing.assert_allclose(own["log_likelihood"], builtin["log_likelihood"], atol=1e-7)


def test_an_analysis_file_runs_code_only_when_it_is_named_again(data, tmp_path, command):
    code, marker = tmp_path / "models.py", tmp_path / "ran"
    code.write_text(FILE.format(retention=0.9) + f"open({str(marker)!r}, 'w').close()")
    ma.fit(data, f"{code}:mine", variant={"held": {"model": f"{code}:mine", "fix": {"bias": 0}}}).save(
        tmp_path / "a", False
    )
    marker.unlink()
    status, printed = command("run", tmp_path / "a/analysis.toml", "--out", tmp_path / "b")
    assert (status, marker.exists()) == (2, False)
    assert "--model" in printed
    assert command("run", tmp_path / "a/analysis.toml", "--out", tmp_path / "b", "--model", f"{code}:mine")[0] == 0
    assert (tmp_path / "b/fits.csv").read_text() == (tmp_path / "a/fits.csv").read_text()
    code.write_text(FILE.format(retention=0.5))
    assert "models.py has changed" in command("run", tmp_path / "a/analysis.toml", "--model", f"{code}:mine")[1]


def unknown_parameter(x, e, p, trial):
    return p.a_fsat * x.quick, x.steady


def unknown_column(x, e, p, trial):
    return x.quick * trial.phaze, x.steady


def unknown_name(x, e, p, trial):
    return a_fast * x.quick, x.steady  # noqa: F821


def python_if(x, e, p, trial):
    return (x.quick if x.quick > 0 else 0), x.steady


def python_max(x, e, p, trial):
    return max(0, x.quick), x.steady


def math_call(x, e, p, trial):
    return math.exp(x.quick), x.steady


def numpy_call(x, e, p, trial):
    return np.median(e), x.steady


def numpy_ufunc(x, e, p, trial):
    return np.nextafter(e, 1), x.steady


def masked(x, e, p, trial):
    return np.divide(e, x.quick, where=x.quick != 0), x.steady


def overwritten(x, e, p, trial):
    np.maximum(both := np.stack([x.quick, x.steady]), 0, out=both)
    return tuple(both)


def caret(x, e, p, trial):
    return e ^ 2, x.steady


def blank_state(x, e, p, trial):
    return np.isnan(x.quick), x.steady


def too_few(x, e, p, trial):
    return x.quick


@pytest.mark.parametrize(
    ("update", "advice"),
    [
        (unknown_parameter, "Did you mean 'a_fast'"),
        (unknown_column, "Did you mean 'phase'"),
        (unknown_name, "a parameter as p.name"),
        (python_if, "np.where"),
        (python_max, "np.maximum"),
        (math_call, "np.exp, not math.exp"),
        (numpy_call, "np.median cannot be traced"),
        (numpy_ufunc, "np.nextafter cannot be traced"),
        (masked, "np.divide cannot be traced with out= or where="),
        (overwritten, "np.maximum cannot be traced with out= or where="),
        (caret, "not a power"),
        (blank_state, "Only a column can be blank"),
        (too_few, "1 value.*2 state.*'quick': ..., 'steady': ..."),
    ],
)
def test_a_mistake_gets_its_line_and_the_way_to_write_it(data, update, advice):
    line = update.__code__.co_firstlineno + (update is not too_few)
    with pytest.raises(ma.InputError, match=rf"(?s)test_own_models.py line {line}:.*{advice}"):
        ma.fit(data, replace(RETYPED, update=update))


def test_a_text_column_is_compared_not_multiplied(data):
    def update(x, e, p, trial):
        return p.a_fast * x.quick + (trial.phase != "clamp") * p.b_fast * e, p.a_slow * x.steady + p.b_slow * e

    same, plain = (ma.fit(data, model).fits["log_likelihood"] for model in (replace(RETYPED, update=update), RETYPED))
    np.testing.assert_allclose(same, plain, atol=1e-7)
    with pytest.raises(ma.InputError, match="Did you mean 'clamp'"):
        ma.fit(data, replace(RETYPED, output=lambda x, p, trial: x.quick * (trial.phase == "Clamp")))
    with pytest.raises(ma.InputError, match="cannot read the recorded response"):
        ma.fit(data, replace(RETYPED, output=lambda x, p, trial: trial.response))
    with pytest.raises(ma.InputError, match="holds text"):
        ma.fit(data, replace(RETYPED, output=lambda x, p, trial: x.quick * trial.phase))


def in_place(a, b):
    values = np.ones(2)
    values += np.stack([a, b])
    values **= 2
    values[1:] *= a
    values /= b
    return np.sum(values)


FORMULAS = [
    in_place,
    lambda a, b: b * np.sum(np.stack([a, b]).round(1)),
    lambda a, b: np.exp(-a * b) / (1 + a**2) - np.sqrt(b) * np.log(b),
    lambda a, b: np.tanh(a) * np.sin(b) + np.cos(a * b) - b**a + 2**b,
    lambda a, b: np.sign(a) * np.minimum(0.7, abs(a) ** 1.5) + np.clip(a * b, -1, 1) + np.maximum(a, b),
    lambda a, b: np.where((a > 0) & ~(b >= 2), a * b, -a) + (7 * a) % b,
    lambda a, b: (
        np.sum((np.arange(3) * a + b) @ np.outer(np.stack([a, b, a]), [1, 2]))
        + np.mean(np.exp([1, 2] * np.ones(2) * a))
    ),
    *(lambda a, b, f=f: f(a * b / 4) for f in (np.arctan, np.tan, np.sinh, np.cosh, np.arcsinh, np.expm1, np.exp2)),
    *(lambda a, b, f=f: f(a * b) for f in (np.cbrt, np.degrees, np.rad2deg, np.positive, scipy.special.expit)),
    *(lambda a, b, f=f: f(np.sin(a) * b / 3.1) for f in (np.arcsin, np.arccos, np.arctanh)),
    *(lambda a, b, f=f: f(1 + a * a + b) for f in (np.arccosh, np.log1p, np.log2, np.log10, np.reciprocal)),
    *(lambda a, b, f=f: a * f(3 * a * b) for f in (np.floor, np.ceil, np.trunc, np.rint, np.round, round)),
    *(
        lambda a, b, f=f: f(3 * a, b - 1.5) + f(2.0, a) - f(b, -0.7)
        for f in (np.arctan2, np.hypot, np.logaddexp, np.copysign, np.fmod, np.mod, np.floor_divide, np.heaviside)
    ),
    lambda a, b: np.round(a, 1) * b + (5 * a) // b + np.float_power(b, a) + a * np.logical_xor(a > 0, b > 1),
    lambda a, b: np.clip(a, None, b - 1) + np.clip(a, 0, None) ** 2 + np.clip(a * b, a_min=-1, a_max=0.5),
    lambda a, b: np.select([a < -0.5, a < 0.5], [b, a * b], b * b) + np.interp(a, [-1, 0, 0.5], [b, 1, b * b]),
    lambda a, b: np.max(np.stack([a, b, a * b])) - np.min(a * np.arange(3) + b) + np.linalg.norm(np.hstack([a, b])),
    lambda a, b: np.arange(4) @ np.roll(np.cumsum(np.append(np.flip(np.arctan2(a * np.arange(1, 4), b)), a)), 1),
    lambda a, b: np.sum(np.diff(np.cumprod(np.stack([a, b, a]))) + np.ones_like(np.stack([a, b]))),
    lambda a, b: (
        np.trace(np.outer(np.stack([a, b]), np.ravel(np.stack([b, a])))) + np.sum(np.zeros_like(a * np.ones(2)))
    ),
    # So steep that a slope written with exponentials would overflow.
    lambda a, b: b * np.tanh(1e4 * a) + b * scipy.special.expit(1e4 * a) + np.logaddexp(0, 1e4 * a) / 1e4,
]


@pytest.mark.parametrize("formula", FORMULAS)
@given(st.integers(0, 2**32))
def test_traced_formulas_and_their_slopes_match_numpy(formula, seed):
    random = np.random.default_rng(seed)
    point = np.array([random.normal(), random.uniform(0.2, 3)])
    a, b = symbol("parameter", "a"), symbol("parameter", "b")
    traced = as_expr(formula(a, b))
    outputs = [traced, *jacobian([traced], [a.value, b.value])[0]]
    slopes = [(formula(*point + step) - formula(*point - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    compiled = evaluate_settings(emit([a.value, b.value], [], [], outputs, 8), point[None])[0]
    np.testing.assert_allclose(compiled, [formula(*point), *slopes], rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(evaluate(outputs, {a.value: point[0], b.value: point[1]}), compiled, atol=1e-12)


def test_a_vector_of_no_length_has_finite_slopes_and_halves_round_as_in_numpy():
    a, b = symbol("parameter", "a"), symbol("parameter", "b")
    roots = [np.arctan2(a, b), np.hypot(a, b), np.rint(a + 2.5), np.heaviside(a, 0.5)]
    outputs = [*roots, *(slope for row in jacobian(roots, [a.value, b.value]) for slope in row)]
    compiled = evaluate_settings(emit([a.value, b.value], [], [], outputs, 8), np.zeros((1, 2)))[0]
    assert compiled.tolist() == [0, 0, 2, 0.5] + [0] * 8


def test_functions_are_printed_as_written():
    model = replace(RETYPED, output=lambda x, p, trial: np.arctan2(np.tanh(x.quick), x.steady) * np.isnan(trial.aim))
    assert equations(trace(model, {}))[0] == "output = arctan2(tanh(quick), steady) · [aim is blank]"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": [*RETYPED.parameters, ma.Parameter("scale", bounds=(1, 9))]}, "every model already has"),
        ({"parameters": [*RETYPED.parameters, ma.learning_rate("r2")]}, "a column of the results"),
        ({"parameters": [*RETYPED.parameters, ma.learning_rate("b_fast")]}, "used once"),
        ({"states": ["quick", "expected"]}, "a column of the results"),
        ({"output": lambda x, p, trial: x.quick + np.random.default_rng().normal()}, "Leave out random numbers"),
    ],
)
def test_a_declaration_that_would_mislead_is_refused(data, change, message):
    with pytest.raises(ma.InputError, match=message):
        ma.fit(data, replace(RETYPED, **change))


def test_a_file_without_a_model_says_so(tmp_path):
    (tmp_path / "empty.py").touch()
    with pytest.raises(ma.InputError, match="defines no model"):
        ma.get_model(f"{tmp_path / 'empty.py'}:mine")
