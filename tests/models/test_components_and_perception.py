import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import motoradapt as ma


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("competition", [[10.7875, 8.1312], [18.2446, 5.7910], [19.8698, 4.7284]]),
        ("independence", [[13.3414, 7.7020], [23.2227, 3.3886], [23.5875, 2.9931]]),
    ],
)
def test_alberts_day_one_rates_give_the_reference_states(name, table):
    run = ma.simulate(name, ma.Paradigm("long", [ma.Block(2001, 30)]), states=True).table
    np.testing.assert_allclose(run.loc[[10, 50, 2000], ["true_implicit", "true_explicit"]], table, atol=5e-5)
    np.testing.assert_array_equal(run["aim"], run["true_explicit"])


def test_a_withheld_aim_leaves_the_hand_and_only_decays():
    blocks = [ma.Block(20, 30, columns={"aiming": 1}), ma.Block(5, 30, columns={"aiming": 0})]
    run = ma.simulate("independence", ma.Paradigm("withheld", blocks), states=True).table[20:]
    np.testing.assert_array_equal(run["response"], run["true_implicit"])
    np.testing.assert_allclose(run["true_explicit"], run["true_explicit"].iloc[0] * 0.9278 ** np.arange(5))
    before, after = run["true_implicit"].to_numpy()[:2]
    assert after == pytest.approx(0.9829 * before + 0.0629 * (30 - before))


def clamped(name, size, trials=80, then="none"):
    blocks = [ma.Block(trials, feedback="clamp", clamp_error=size), ma.Block(10, feedback=then)]
    values = {"a": 0.9987} if name == "premo" else {}
    return ma.simulate(name, ma.Paradigm("clamp", blocks), values).table


@pytest.mark.parametrize(
    ("name", "printed"), [("pea", [1.0443, 20.3762, 11.5137]), ("premo", [0.7833, 14.0691, 8.4578])]
)
def test_the_curves_at_16_degrees(name, printed):
    np.testing.assert_allclose(clamped(name, 16)["response"][[1, 79, 89]], printed, atol=5e-5)


@pytest.mark.parametrize("name", ["pea", "premo"])
def test_the_reference_curves_of_the_pea_notebook(name, real_data):
    theirs = pd.read_csv(real_data / "clamp-sizes/pea_premo_curves.csv")
    for size in (2, 4, 8, 16, 32, 64, 95):
        np.testing.assert_allclose(clamped(name, size)["response"], theirs[f"{name}_{size}"], atol=1e-7, rtol=0)


@pytest.mark.parametrize("name", ["pea", "premo"])
def test_darkness_is_not_a_zero_error(name):
    dark, zero = (clamped(name, 16, then=then)["response"].iloc[-1] for then in ("none", "clamp"))
    assert zero > dark + 1


def test_peas_asymptote_and_premos_felt_hand():
    vision, proprioception, prediction = (1.853 + 0.309 * 16) ** -2, 11.119**-2, 5.048**-2
    settled = 0.208 * 16 * vision / (0.208 * proprioception + 0.026 * (vision + proprioception + prediction))
    assert clamped("pea", 16, 2000)["response"][1999] == pytest.approx(settled)
    run = clamped("premo", 45)[:80]
    np.testing.assert_allclose(run["felt"], 0.1424 * run["response"] - 2.0756)


def test_dual_error_reaches_its_authors_error(real_data):
    options = {"group_mean": True, "share": "all", "trials": "11-210", "fix": {"bias": 0}, "outliers": "keep"}
    result = ma.fit(real_data / "task-outcome/switch_tidy.csv", "dual-error", **options)
    assert result.comparison["sse"][0] == pytest.approx(578.715, abs=1e-3)
    found = result.fits[["a_sensory", "a_task", "b_sensory", "b_task"]].iloc[0] * [1, 1, 1.75, 1.75]
    np.testing.assert_allclose(found, [0.942765, 0.986173, 0.713930, 0.201827], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "paradigm", "noise"),
    [
        ("competition", "withheld-aim", {"sd_state_explicit": 1}),
        ("independence", "aim-reports", {"sd_state_explicit": 1, "sd_aim": 2}),
        ("dual-error", "hit-and-miss", {}),
        ("pea", "clamp-sizes", {}),
        ("premo", "felt-hand", {"sd_felt": 0.5, "decay": 0.5}),
    ],
)
@pytest.mark.parametrize("method", ["ml", "ls"])
def test_each_recovers_its_parameters(name, paradigm, noise, method):
    data = ma.simulate(name, paradigm, {"sd_state": 0.1, "sd_output": 1} | noise, 16)
    truth = {p.name: noise.get(p.name, p.default) for p in ma.get_model(name).parameters if not p.fixed}
    found = ma.fit(data, name, method=method).fits[list(truth)].median()
    assert found.to_dict() == pytest.approx(truth, rel=0.15)


def test_late_adaptation_is_drawn_against_the_size_of_the_clamp():
    runs = {size: clamped("pea", size, 30) for size in (4, -16, 64)}
    table = pd.concat(run.assign(participant=f"at {size}") for size, run in runs.items())
    axes = ma.fit(table, "pea", method="ls", sign="same").plot("clamp-sizes").axes[0]
    late = [abs(run["response"][20:30].mean()) for run in runs.values()]
    for line in (axes.containers[0][0], axes.lines[-1]):
        np.testing.assert_allclose(line.get_xydata(), np.column_stack([[4, 16, 64], late]), atol=1e-3)


def test_piece_against_its_authors_way_on_a_grid():
    """They weigh every perturbation by how well it explains the cursor and the felt hand."""
    sizes, sd, felt, expected = [2.0, -8, 0, 4, 16, -1], 1.5, 0.8, 5.0
    values = {"sigma_pert": expected, "sigma_comb": felt, "sd_output": sd}
    table = ma.simulate("piece", ma.Paradigm("jolts", [ma.Block(6, sizes)]), values, states=True).table
    hands, grid = np.linspace(-12, 12, 801)[:, None], np.linspace(-50, 50, 2001)
    for size, hand, found in zip(sizes, table["response"], table["true_state"][1:], strict=False):
        cursor = hand - size
        vision, believed = 1.179 + 0.384 * abs(cursor), norm.pdf(hands, 0, sd) * norm.pdf(hand, hands, felt)
        unperturbed = (believed * norm.pdf(cursor, hands, vision)).sum()
        perturbed = (believed * norm.pdf(cursor, hands + grid, vision) * norm.pdf(grid, 0, expected)).sum() * 0.05
        shrunken = size * expected**2 / (expected**2 + vision**2)
        assert found == pytest.approx(shrunken * perturbed / (perturbed + unperturbed), rel=1e-6, abs=1e-9)
