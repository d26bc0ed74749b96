"""Formulas, repeated people and correlations. Where only a bias is free, each has a classical answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from people import RATES, simulate_people
from scipy import stats
from statsmodels.stats.anova import anova_lm

import motoradapt as ma
from motoradapt.inference.formula import Formula
from motoradapt.inference.pooling.correlations import correlation

TRIALS = 20
ONLY_BIAS = {"a": 0, "b": 0, "sd_state": 0, "sd_output": 3}


def trials_of(people, seed=0):
    """A trial table around each row's `bias`, and those rows with their mean response as `y`."""
    people = people.assign(participant=people.get("participant", [f"s{i}" for i in range(len(people))]))
    table = people.loc[people.index.repeat(TRIALS)].reset_index(drop=True)
    response = np.random.default_rng(seed).normal(table.pop("bias"), 3)
    table = table.assign(trial=table.groupby("participant").cumcount() + 1, perturbation=30.0, response=response)
    return table, people.assign(y=response.reshape(-1, TRIALS).mean(axis=1))


def fit_bias(table, **options):
    reading = {"sign": "same", "column": "participant=participant"}
    return ma.fit(table, "single-state", fix=ONLY_BIAS, outliers="keep", jobs=1, **reading, **options)


@pytest.fixture(scope="module")
def study():
    random = np.random.default_rng(1)
    people = pd.DataFrame({"group": np.repeat(["A", "B"], [22, 26]), "age": random.uniform(20, 80, 48)})
    people["tester"] = np.tile([3, 1, 2], 16)
    slope = np.where(people["group"] == "B", 0.06, 0.01)
    return trials_of(
        people.assign(bias=slope * (people["age"] - 50) + 0.5 * people["tester"] + random.normal(0, 1.5, 48))
    )


def test_each_term_has_the_test_of_a_type_three_anova(study):
    table, people = study
    effects = fit_bias(table, pool=True, formula="group * age + C(tester)").effects
    centred = people.assign(age=people["age"] - people["age"].mean())
    expected = anova_lm(smf.ols("y ~ C(group, Sum) * age + C(tester, Sum)", centred).fit(), typ=3)
    expected.index = expected.index.str.replace(r"C\((\w+), Sum\)", r"\1", regex=True)
    tests = effects.dropna(subset="f").set_index("term")
    assert list(tests.index) == ["group", "age", "tester", "group:age"] and list(tests["df"]) == [1, 1, 2, 1]
    assert np.sqrt(tests["f"]).tolist() == pytest.approx(np.sqrt(expected["F"][tests.index]).tolist(), abs=0.2)
    assert tests["df_error"].between(38, 42).all()
    plain, found = smf.ols("y ~ group * age + C(tester, Treatment(3))", centred).fit(), effects.set_index("contrast")
    names = {"B - A": "group[T.B]", "B - A, per age": "group[T.B]:age", "1 - 3": "C(tester, Treatment(3))[T.1]"}
    for ours, theirs in names.items():
        limits = found.loc[ours, ["lower", "upper"]].tolist()
        assert limits == pytest.approx(plain.conf_int().loc[theirs].tolist(), abs=0.25 * plain.bse[theirs])


def test_a_formula_without_the_group_is_taken_at_its_word(study):
    table, people = study
    result = fit_bias(table, pool=True, formula="age")
    expected = stats.linregress(people["age"], people["y"])
    assert result.effects["estimate"].item() == pytest.approx(expected.slope, abs=0.05 * expected.stderr)
    assert list(result.population["term"]) == ["mean", "sd"] and "one population" in " ".join(result.notes)


def repeated(seed):
    """16 people in two groups, who differ far more than their two conditions do."""
    random = np.random.default_rng(seed)
    people = pd.DataFrame({"person": np.repeat(np.arange(16), 2), "condition": np.tile(["x", "y"], 16)})
    people["group"] = np.where(people["person"] < 8, "A", "B")
    bias = np.repeat(random.normal(0, 3, 16), 2) + random.normal(0, 1, 32) + 1.0 * (people["condition"] == "y")
    return people.assign(bias=bias)


@pytest.mark.parametrize("as_sessions", [False, True])
def test_conditions_within_people_give_the_tests_of_a_mixed_anova(as_sessions):
    people, options = repeated(0), {}
    if as_sessions:
        people, options = people.assign(participant=people["person"].map("s{}".format)), {"vary": {"bias": "condition"}}
    table, people = trials_of(people)
    result = fit_bias(
        table.drop(columns="person" if as_sessions else []), pool=True, formula="group * condition", **options
    )
    x, y = people["y"].to_numpy().reshape(16, 2).T
    change = smf.ols("d ~ C(group, Sum)", pd.DataFrame({"d": y - x, "group": np.repeat(["A", "B"], 8)})).fit()
    between = stats.ttest_ind(*np.split(x + y, 2)).statistic
    expected = np.abs([between, *change.tvalues])
    assert np.sqrt(result.effects["f"]).tolist() == pytest.approx(expected, rel=0.15, abs=0.15)
    assert result.effects["df_error"].max() <= 14 and result.population["n"].max() == 16


def test_unpooled_sequences_of_one_person_are_paired_or_averaged():
    table, people = trials_of(repeated(1))
    result = fit_bias(table, contrast=["condition", "group"])
    rows, (x, y) = (
        result.contrasts.query("parameter == 'bias'").set_index("column"),
        people["y"].to_numpy().reshape(16, 2).T,
    )
    expected = {
        "condition": stats.ttest_rel(y, x),
        "group": stats.ttest_ind(*np.split((x + y) / 2, 2)[::-1], equal_var=False),
    }
    for column, test in expected.items():
        assert rows.loc[column, ["lower", "upper"]].tolist() == pytest.approx(test.confidence_interval(), abs=1e-3)
    assert rows[["paired", "n_first"]].to_numpy().tolist() == [[True, 16], [False, 8]]
    assert set(result.summary["n"]) == {8} and result.comparison["n_participants"].item() == 16
    assert any("32 participants are 16 people" in note for note in result.notes)


def test_someone_who_missed_a_condition_is_left_out_of_its_pairs_and_that_is_said():
    row = fit_bias(trials_of(repeated(1).iloc[:-1])[0], contrast="condition").contrasts.iloc[0]
    assert row["paired"] and row["n_first"] == row["n_second"] == 15 and "1 who did only one" in row["note"]


def test_savings_pairs_a_persons_conditions():
    values = {"b": np.repeat(np.linspace(0.1, 0.3, 5), 2), "sd_output": 2}
    table = ma.simulate("single-state", "washout", values, 10).table
    number = pd.factorize(table["participant"])[0]
    table = table.assign(person=number // 2, group=np.where(number % 2, "y", "x"))
    result = ma.savings(table, no_models=True, column="participant=participant", jobs=1)
    x, y = result.measures["early_learning"].to_numpy().reshape(5, 2).T
    row = result.tests.set_index(["measure", "group"]).loc["early_learning", "y minus x"]
    assert row["n"] == 5 and row["p_t"] == pytest.approx(stats.ttest_rel(y, x).pvalue)


def test_a_parameter_for_each_group_has_the_same_effects_and_a_slope_in_each():
    table = simulate_people(12, 0)[0].assign(
        group=np.repeat(["A", "B"], 6 * 288), age=np.repeat(np.arange(12) % 5, 288)
    )
    options = {"pool": True, "formula": "group * age", "fix": {"a": 0.98, "bias": 0, "sd_measure": 0}, "jobs": 1}
    one, each = (ma.fit(table, "single-state", vary=vary, **options) for vary in ({}, {"b": "group"}))
    expected, found = (result.effects.query("parameter == 'b'") for result in (one, each))
    assert (np.abs(found["estimate"] - expected["estimate"]) < 0.05 * (expected["upper"] - expected["lower"])).all()
    assert list(each.correlations["parameter"]) == ["b[A]", "b[B]"]


def test_a_person_links_nobody_across_data_sets_or_when_ignored():
    table = trials_of(repeated(1))[0]
    for result in (fit_bias(table.assign(dataset=table["condition"])), fit_bias(table, ignore="person")):
        assert result.comparison["n_participants"].item() == 32


def test_copies_of_people_add_no_certainty(study):
    table = study[0].assign(person=study[0]["participant"])
    twice = pd.concat([table, table.assign(participant=table["participant"] + "b")], ignore_index=True)
    once, again = (fit_bias(each, pool=True).population.set_index("term") for each in (study[0], twice))
    assert again["n"].tolist() == once["n"].tolist()
    assert again["se"].dropna().tolist() == pytest.approx(once["se"].dropna().tolist(), rel=0.1)


def test_the_correlation_is_that_of_the_true_values():
    age, rest = np.random.default_rng(0).normal(size=(2, 80))
    b_fast = 0.26 + 0.05 * (0.7 * age + 0.7 * rest)
    table = simulate_people(80, 0, b_fast=b_fast)[0].assign(age=np.repeat(age, 288))
    result, true = ma.fit(table, "two-rate", pool=True, covariate="age", jobs=1), np.corrcoef(age, b_fast)[0, 1]
    rows = result.correlations.set_index("parameter")
    own = np.corrcoef(age, result.fitted.separate[0].table["b_fast"])[0, 1]
    assert own < rows.loc["b_fast", "lower"] < true < rows.loc["b_fast", "upper"]
    assert list(rows.index) == list(RATES) and list(rows.index[rows["p_adjusted"] < 0.05]) == ["b_fast"]


@pytest.mark.parametrize("sign", [1, -1, 0.1])
def test_exact_values_get_about_fishers_interval(sign):
    x, rest = np.random.default_rng(0).normal(size=(2, 100))
    model = smf.ols("y ~ x", pd.DataFrame({"x": x, "y": sign * x + rest})).fit()
    explained = np.array([model.params["x"], *model.conf_int().loc["x"]]) * x.std()
    found = correlation(explained, np.sqrt(model.ssr / np.array([100, *stats.chi2.ppf([0.975, 0.025], 98)])), 100)
    expected = stats.pearsonr(x, sign * x + rest)
    assert list(found.values()) == pytest.approx([expected.statistic, *expected.confidence_interval()], abs=0.01)


def test_a_formula_is_stored_reported_and_repeated(study, tmp_path):
    name = "<i>years old"
    table = simulate_people(12, 0)[0].assign(**{name: np.repeat(np.arange(12) % 5, 288)})
    table.assign(group=np.repeat(["A", "B"], 6 * 288)).to_csv(tmp_path / "in.csv", index=False)
    result = ma.fit(tmp_path / "in.csv", "single-state", pool=True, formula=f"group * `{name}`", method="ls", jobs=1)
    folder = result.save(tmp_path / "out")
    pd.testing.assert_frame_equal(ma.run(folder, jobs=1).effects, result.effects)
    assert "group:&lt;i&gt;years old" in (folder / "report.html").read_text(encoding="utf-8")
    assert f"group:{name}" in str(result) and (folder / "correlations.csv").exists()
    adjusted = result.effects.dropna(subset="p_adjusted")
    assert set(adjusted["parameter"]) == {"a", "b"} and len(adjusted) == 6


def test_terms_are_expanded():
    assert str(Formula.parse("~ (a + C(`b c`)) * d - a:d")) == "a + b c + d + b c:d"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("age + {open('written', 'w')}", "cannot hold"),
        ("open('written', 'w')", "cannot hold"),
        ("C(open('written', 'w'))", "cannot hold"),
        ("(group + age)**999", "cannot hold"),
        ("b ~ age", "cannot hold '~'"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "26 columns"),
        ("group * (age", "not well formed"),
        ("group age", "not well formed"),
        ("", "no terms"),
        ("age + group:age", r"Write group \* age"),
        ("tester + C(tester)", "one way"),
        ("aeg", "Did you mean 'age'"),
        ("group + site", "site follows from group"),
        ("group * rare", "group:rare has a combination"),
        ("typo", "'old' for participant s0"),
        ("C(age)", "at least 49 participants"),
        ("half", "vary"),
    ],
)
def test_bad_formulas_are_refused_and_run_no_code(study, formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = study[0]
    is_first = table["participant"] == "s0"
    columns = {
        "site": table["group"] + "-town",
        "rare": is_first,
        "typo": table["age"].astype(str).mask(is_first, "old"),
        "half": table["trial"] > 10,
    }
    with pytest.raises(ma.InputError, match=message):
        fit_bias(table.assign(**columns), pool=True, formula=formula, as_is=True)
    assert not list(tmp_path.iterdir())
