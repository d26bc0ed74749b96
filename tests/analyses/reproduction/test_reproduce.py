import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import motoradapt as ma
from motoradapt.analyses.reproduction import page, two_rates
from motoradapt.analyses.reproduction.claims import Claim, Verdict
from motoradapt.base.result_names import RESULT_NAME
from motoradapt.models.builtin import MODELS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("papers")
    ma.reproduce().save(out)
    return out


@pytest.fixture(scope="module")
def claims(folder):
    return pd.read_csv(folder / "claims.csv", dtype=str, keep_default_na=False)


def row(claims, words):
    (found,) = claims[claims["claim"].str.contains(words, regex=False)].to_dict("records")
    return found


def computed(claims, words):
    return row(claims, words)["computed"].replace("−", "-").split(", ")


def parallel(a_fast, b_fast, a_slow, b_slow):
    return lambda fast, slow, e: (a_fast * fast + b_fast * e, a_slow * slow + b_slow * e)


def gain_specific(a_up, a_down):
    return lambda up, down, e: (max(0, a_up * up + 0.013 * e), min(0, a_down * down + 0.013 * e))


def sequential(fast, slow, e):
    return fast + 0.375 * (slow - fast) + 0.295 * e, 0.991 * slow + 0.012 * (fast - slow)


FIT, SMITH = parallel(0.611, 0.275, 0.992, 0.019), parallel(0.92, 0.03, 0.996, 0.004)
SYMMETRIC, ASYMMETRIC = gain_specific(0.99, 0.99), gain_specific(0.996, 0.98)
RAMP = [n ** (np.log(15) / np.log(145)) / 15 for n in range(1, 146)] + [1] * 15


class Learner:
    """The papers' equations, a trial at a time. A perturbation of None gives no error."""

    def __init__(self, update, perturbations=()):
        self.update, self.states = update, (0, 0)
        self.outputs(perturbations)

    def outputs(self, perturbations):
        found = []
        for r in perturbations:
            found.append(sum(self.states))
            self.states = self.update(*self.states, 0 if r is None else r - found[-1])
        return np.array(found)

    def unlearned(self):
        sign = np.sign(sum(self.states))
        while sign * sum(self.states) > 0:
            self.outputs([-sign])
        return self


def gain(update, trained=400, between=(), field=1):
    learner = Learner(update, [1] * trained).unlearned()
    learner.outputs(between)
    return 100 * (field * learner.outputs([field] * 31)[30] / Learner(update).outputs([1] * 31)[30] - 1)


def exponential(y):
    """Amplitude and rate."""
    n = np.arange(len(y))
    return optimize.curve_fit(lambda n, a, c, k: a * np.exp(c * n) + k, n, y, [y[0] - y[-1], -0.1, y[-1]])[0][:2]


def time_constants(trained):
    later = [Learner(FIT, [1] * trained).outputs([r] * 130) for r in (0, 0.3)]
    return [-1 / exponential(y)[1] for y in (Learner(FIT).outputs([1] * 130), *later)]


def fast_shares(update):
    return [fast / (fast + slow) for fast, slow in (Learner(update, r).states for r in ([1] * 15, [1] * 160, RAMP))]


def by_dot_products():
    """A 2 by 2 matrix has the eigenvectors (m01, λ − m00)."""
    m = np.array([[0.611 - 0.275, -0.275], [-0.019, 0.992 - 0.019]])
    vectors = [np.array([m[0, 1], root - m[0, 0]]) for root in np.roots([1, -np.trace(m), np.linalg.det(m)])]
    steady = np.array(Learner(FIT, [1] * 3000).states)
    return [sum(v.sum() * (v @ steady) / (v @ v) for v in vectors), steady.sum()]


CLAMP = Learner(FIT, [1] * 130 + [-1] * 15).outputs([None] * 95)
FIRST_ERRORS = 1 - Learner(parallel(0.59, 0.21, 0.992, 0.02)).outputs([1] * 30)
TWINS = {
    "local mean's, in a steady world": [2 / 1.8],
    "washout trials, gain-specific": [gain(SYMMETRIC, between=[0] * n) for n in (0, 50, 300)],
    "washout trials, two-rate": [gain(SMITH, between=[0] * n) for n in (0, 50, 300)],
    "dark trials, gain-specific": [gain(SYMMETRIC, between=[None] * n) for n in (50, 300)],
    "opposite field, gain-specific": [gain(SYMMETRIC, field=-1)],
    "Figure 2.20": [gain(SMITH, n, field=-1) for n in (40, 100, 400)],
    "at the thesis's own fit": time_constants(130),
    "when 400 trials": time_constants(400),
    "highest and last output": [CLAMP[0], CLAMP.max(), CLAMP[-1]],
    "the trials to it": [CLAMP.max(), CLAMP.argmax()],
    "Figure 2.16": [Learner(ASYMMETRIC, [r] * 130).unlearned().outputs([None] * 95).max() for r in (1, -1)],
    "Eq. 2.6": by_dot_products(),
    "fast share after short-sudden": fast_shares(FIT),
    "Footnote": fast_shares(sequential),
    "Proportionality": [exponential(FIRST_ERRORS)[0]] * 2,
    "saturating": [0.8 / (1 - 0.97) / size for size in (30, 45)],  # every step is the cap
    "single-state, in both paradigms": [np.log(0.99 - 0.15)] * 4,
    "two-tailed P": 2 * stats.t.sf(2.10, [5, 7]),
}


@pytest.mark.parametrize("words", TWINS)
def test_every_digit_shown_is_that_of_a_slow_twin(claims, words):
    for shown, twin in zip(computed(claims, words), TWINS[words], strict=True):
        assert float(shown) == pytest.approx(twin, abs=0.51 * 10 ** -len(shown.partition(".")[2]))


def test_only_what_was_printed_and_could_fail_is_counted(claims):
    is_counted = claims["counted"] == "True"
    tally = {"holds": 41, "paper is wrong": 6, "differs slightly": 4, "not reproduced": 1}
    assert claims["verdict"][is_counted].value_counts().to_dict() == tally
    assert set(claims["verdict"][~is_counted]) == {"nothing printed", "by construction", "about its data"}
    assert ((claims["printed"] == "") == (claims["verdict"] == "nothing printed")).all()
    assert (claims["verdict"].isin(["paper is wrong", "differs slightly"]) == (claims["correction"] != "")).all()


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("the trials to it", "about its data"),
        ("after 40 washout trials", "nothing printed"),
        ("complete washout", "holds"),
        ("§1.7", "by construction"),
        ("Free parameters", "by construction"),
        ("local mean's, in a steady world", "not reproduced"),
        ("All phases", "about its data"),
    ],
)
def test_the_papers_are_judged_fairly(claims, words, verdict):
    assert row(claims, words)["verdict"] == verdict


def test_the_protocol_finds_what_the_simulated_people_are(claims):
    def values(words):
        return [float(one) for one in computed(claims, words)]

    assert values("first amplitude over rotation") == pytest.approx([0.15 / 0.16] * 2, abs=0.05)
    assert all(-4.01 < gap < -1 for gap in values("First adaptation"))  # two needless parameters cost at most 4
    assert max(values("All phases")) < -10
    assert max(values("that two-rate explains")) < 0.5 < 0.8 < min(values("that two-rate-vp explains"))
    first, second = values("over the people's")
    assert first > 1 > second


def test_the_page_has_every_figure_model_and_remark(folder, claims):
    text, figures = (folder / "report.html").read_text(encoding="utf-8"), list(folder.glob("figures/*.svg"))
    assert text.count("<img") == len(figures) == 15
    assert all(RESULT_NAME.fullmatch(f"figures/{path.name}") for path in figures)
    assert text.count('class="warning"') == (claims["correction"] != "").sum()
    assert pd.read_csv(folder / "effects.csv")["model"].tolist() == list(MODELS)
    assert "simulated" in (folder / "figures" / "zarahn-protocol.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (Claim("", 0.944, "0.94"), "holds"),
        (Claim("", 0.946, "0.94"), "FAILS"),
        (Claim("", 0.9367, "0.95", expected="0.9367"), "FAILS"),
        (Claim("", 0.9367, "0.95", expected="0.9367").but(Verdict.WRONG, "a slip"), "paper is wrong"),
        (Claim("", 0.9367, "0.94", expected="0.9367").but(Verdict.WRONG, "no slip"), "FAILS"),
        (Claim("", np.nan, "0.95").but(Verdict.WRONG, "a slip"), "FAILS"),
        (Claim("", 2, "below 1", np.False_), "FAILS"),
        (Claim("", 0.5, expected="0.5"), "nothing printed"),
        (Claim("", 0.6, "half", expected="0.5", standing=Verdict.BUILT_IN), "FAILS"),
    ],
)
def test_a_verdict_needs_the_numbers_to_support_it(claim, verdict):
    assert claim.verdict == verdict


@pytest.mark.parametrize(("b_fast", "status"), [(0.275, 0), (0.28, 1)])
def test_the_exit_status_tells_whether_a_claim_failed(command, tmp_path, monkeypatch, b_fast, status):
    monkeypatch.setattr(page, "_TOPICS", [two_rates.error_clamp])
    monkeypatch.setattr(page, "catalogue", lambda: ma.catalogue("two-rate"))
    monkeypatch.setitem(two_rates.THESIS_FIT, "b_fast", b_fast)
    found, said = command("reproduce", "--out", tmp_path)
    assert found == status
    assert ("FAILS" in said) == ("FAILS" in (tmp_path / "report.html").read_text(encoding="utf-8")) == bool(status)
