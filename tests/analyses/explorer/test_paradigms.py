"""Without data, the page in a real browser gives the schedules and curves that Python does."""

import html
import json
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from browser import Controls, opened, suited

import motoradapt as ma
from motoradapt.analyses.explorer.content import can_be_shown
from motoradapt.data.paradigms import PARADIGMS
from motoradapt.data.paradigms.files import to_toml
from motoradapt.inference.fitting.degrees import is_in_degrees
from motoradapt.models.builtin import MODELS
from motoradapt.models.calculus import ordered
from motoradapt.models.expression import FUNCTIONS, OPERATIONS
from motoradapt.models.tracing import trace

HOSTILE = "</script><img src=x onerror=alert(1)>"
SEED = 3


def _every_operation(x, e, p, trial):
    small = np.tanh(e / 40) / 2
    shifted = {"arccosh": 2 + small, "log": 1 + small, "sqrt": 1 + small, "floor": e + 0.3, "rint": trial.trial / 2}
    values = [getattr(np, name)(shifted.get(name, small)) for name in FUNCTIONS if name not in ("arctan2", "remainder")]
    values += [np.arctan2(e, 3), (-trial.trial) % 7, abs(e) ** p.power, -e * (e <= 1), trial.trial == 9, e < 0]
    return p.a * x.m + p.b * e + sum(values) / 1000


OWN = ma.Model(
    HOSTILE,
    ["m"],
    [ma.retention("a", HOSTILE), ma.learning_rate("b"), ma.Parameter("power", bounds=(0.5, 2), default=1)],
    lambda x, p, trial: x.m,
    _every_operation,
    initial=lambda p, trial: {"m": 3 * p.b},
    outputs={"aim": lambda x, p, trial: p.b * x.error + x.movement},
)
UNTRACED = replace(MODELS["coin"], name="particles")
ODD = ma.Paradigm(
    HOSTILE,
    [
        ma.Block(9, [2, -2], phase=HOSTILE, target=[0, 45], shuffle=True, hold=2, probes=0.5, probe_target=[0, 45]),
        ma.Block(30, [5, 0], feedback=["normal", "clamp"], clamp_error=[0, 3], target=45, break_before=True),
        ma.Block(20, 9, target=0, ramp_from=2, ramp_power=0.5, returns=True, probes=0.25, probe_perturbation=1),
    ],
)


@pytest.fixture(scope="module")
def explorer():
    return ma.explore([OWN, UNTRACED], ODD, seed=SEED)


@pytest.fixture(scope="module")
def shared(chromium, explorer, tmp_path_factory):
    with opened(chromium, explorer.save(tmp_path_factory.mktemp("explorer") / "page.html")) as page:
        yield Controls(page)


@pytest.fixture
def controls(shared):
    """Edits last, so those of the paradigm with which a test ends are undone."""
    yield shared
    shared.press("Undo the edits")


def saved_paradigm(controls, folder):
    link = controls.page.locator("#explorer a[download]")
    path = folder / link.get_attribute("download")
    path.write_text(unquote(link.get_attribute("href").partition(",")[2]), encoding="utf-8")
    return ma.load_paradigm(path)


def assert_as_simulated(controls, model, paradigm):
    table = ma.simulate(model, paradigm, controls.values(), states=True, seed=SEED, no_noise=True).table
    lines = controls.lines()
    assert set(lines) == {"response", *model.outputs, *table.filter(regex="^true_")}
    for name, values in lines.items():
        np.testing.assert_allclose(values, table[name], rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if can_be_shown(model)])
def test_the_curve_and_states_equal_pythons_at_random_values(controls, name):
    controls.choose(0, paradigm := suited(MODELS[name]))
    controls.choose(1, name)
    first = controls.lines()["response"]
    controls.shuffle(np.random.default_rng(list(name.encode())))
    assert np.allclose(controls.lines()["response"], first) == (not controls.values())
    assert_as_simulated(controls, MODELS[name], paradigm)


def test_a_users_model_with_every_operation_a_second_output_and_breaks(controls):
    traced = trace(OWN, {})
    assert {node.op for node in ordered(traced.update_then_break())} >= set(OPERATIONS)
    controls.choose(0, HOSTILE)
    controls.choose(1, HOSTILE)
    controls.shuffle(np.random.default_rng(0))
    controls.type({"break_length, as a number": "2,5"})
    assert controls.values()["break_length"] == 2.5
    assert_as_simulated(controls, OWN, ODD)
    assert controls.page.locator("#explorer img").count() == 0
    assert controls.page.get_by_role("group", name=HOSTILE).count() == 1


def test_edited_blocks_give_the_schedule_that_python_does(controls, tmp_path):
    random = np.random.default_rng(0)
    controls.choose(1, "single-state")
    names = ("force-field", "transfer-long-gradual", "generalization", "felt-hand")
    for paradigm in (ODD, *(PARADIGMS[name] for name in names)):
        controls.choose(0, paradigm.name)
        typed, blocks = {}, []
        for i, block in enumerate(paradigm.blocks, 1):
            changes = {"trials": block.trials + int(random.integers(1, 9))}
            for label, name, kind in (("Size", "perturbation", "normal"), ("Error", "clamp_error", "clamp")):
                if kind in block.settings["feedback"]:
                    sizes = (np.array(block.settings[name]) - 1.25).tolist()
                    changes[name], typed[f"{label} of block {i}"] = sizes if sizes[1:] else sizes[0], str(sizes)[1:-1]
            typed[f"Trials of block {i}"] = changes["trials"]
            blocks.append(replace(block, **changes))
        controls.type(typed)
        saved = saved_paradigm(controls, tmp_path)
        edited = replace(
            paradigm, name=f"{paradigm.name}-edited", blocks=blocks, description=saved.description, source=""
        )
        assert to_toml(saved) == to_toml(edited)
        wanted = edited.schedule(SEED).drop(columns="trial")
        pd.testing.assert_frame_equal(
            pd.DataFrame(json.loads(controls.rows()))[list(wanted)], wanted, check_dtype=False
        )
        controls.press("Undo the edits")
        assert to_toml(saved_paradigm(controls, tmp_path)) == to_toml(paradigm)


def test_a_block_ends_where_the_output_crosses_zero(controls, tmp_path):
    controls.choose(0, "double-reversal")
    controls.choose(1, "two-rate")
    controls.type({"Trials of block 2": 150, "Size of block 3": -2})
    assert_as_simulated(controls, MODELS["two-rate"], saved_paradigm(controls, tmp_path))
    controls.type({"Size of block 3": 1})
    assert controls.page.get_by_text("Block 3 never crosses zero").is_visible()


def test_a_length_that_python_would_refuse_is_refused(controls):
    controls.choose(0, "clamp-sizes")
    controls.type({"Trials of block 2": 180})
    assert controls.page.get_by_text("Block 2 takes a whole number of trials from 181 to 99920.").is_visible()
    assert controls.page.get_by_label("Trials of block 2").input_value() == "400"


@pytest.mark.parametrize(
    ("model", "paradigm", "typed"),
    [
        ("single-state-vp", "washout", {"b[washout], as a number": 0.37}),
        ("piece", "rebound", {"sd_output, as a number": 3}),
        ("two-rate", "generalization", {"Trials of block 2": 77, "Size of block 2": "−7,5"}),
    ],
)
def test_the_copied_options_simulate_the_curve(controls, tmp_path, command, monkeypatch, model, paradigm, typed):
    monkeypatch.chdir(tmp_path)
    controls.choose(0, paradigm)
    controls.choose(1, model)
    controls.type(typed)
    saved_paradigm(controls, tmp_path)
    controls.paste("set", command)
    np.testing.assert_allclose(pd.read_csv("FILE.csv")["response"], controls.lines()["response"], atol=1e-7)


def test_edits_survive_a_change_of_paradigm_or_model(controls):
    controls.choose(0, "rebound")
    controls.choose(1, "single-state")
    controls.type({"Trials of block 2": 70, "Size of block 2": 45, "b, as a number": 0.4})
    curve = controls.lines()["response"]
    for menu, name in [(0, "washout"), (1, "two-rate"), (0, "rebound"), (1, "single-state")]:
        controls.choose(menu, name)
    np.testing.assert_array_equal(controls.lines()["response"], curve)
    assert controls.page.locator("option:checked").first.text_content() == "rebound-edited"


def test_keys_give_the_number_that_was_meant_or_none(controls):
    controls.choose(0, "rebound")
    sizes = {"7,5": 7.5, "−30": -30, "–0,125": -0.125, "1,000": -0.125, "4x": -0.125, "0x10": -0.125, "1 2": -0.125}
    for text, size in sizes.items():
        controls.page.get_by_label("Size of block 2").focus()
        controls.page.keyboard.press("ControlOrMeta+a")
        controls.page.keyboard.type(text + "\n")
        assert json.loads(controls.rows())[100]["perturbation"] == size, text
    controls.type({"Trials of block 2": "1.000"})
    assert len(json.loads(controls.rows())) == 288


def test_a_curve_is_drawn_whole_however_far_it_goes(controls):
    controls.choose(0, "hit-and-miss")
    controls.choose(1, "single-state")
    controls.type({"a, as a number": 0.956, "b, as a number": 0.55})
    curve, drawn = controls.lines()["response"], controls.page.locator(".figure > svg .curve").get_attribute("d")
    heights = [float(point.split()[1]) for point in drawn[1:].split("L")]
    assert curve.max() == pytest.approx(43.75, abs=0.01) and np.corrcoef(curve, heights)[0, 1] < -0.9999
    assert controls.page.locator(".over").text_content() == ""


def test_a_model_in_degrees_is_shown_only_in_degrees(controls):
    controls.choose(0, "learning-curve")
    controls.choose(1, "pea")
    for size in (0.5, 1, 1.25, 1.57, 3.14, 3.2, -45, 400):
        controls.type({"Size of block 2": size})
        table = ma.load_paradigm(f"5 at {size}").schedule()
        assert controls.page.get_by_text("pea is made for degrees").is_visible() != is_in_degrees(table), size
    controls.press("Undo the edits")
    controls.choose(0, "force-field")
    assert controls.page.get_by_text("pea is made for degrees").is_visible()


@pytest.mark.parametrize("width", [1280, 390])
def test_no_message_moves_a_button_and_no_box_clips_its_digits(controls, width):
    page = controls.page
    page.set_viewport_size({"width": width, "height": 20})
    page.wait_for_selector(f".figure > svg[viewBox^='0 0 {3 if width < 700 else 6}']")
    controls.choose(0, "felt-hand")
    assert controls.clipped() == []
    controls.choose(0, "double-reversal")
    controls.choose(1, "two-rate")
    controls.choose(2, "single-state")
    controls.copied("set")

    def places():
        return page.eval_on_selector_all("#explorer button", "all => all.map(one => one.offsetTop)")

    before = places()
    for typed in ({"Size of block 3": 1}, {"Trials of block 1": 0}, {"b_fast, as a number": 7}):
        controls.type(typed)
        assert places() == before, typed
    assert all(page.locator(f"{where}:not(:empty)").count() for where in (".slider .limit", ".block .limit", ".over"))
    controls.type({"Trials of block 1": 12000, "Size of block 2": -22.125001, "b_slow, as a number": 0.00001234})
    assert controls.clipped() == [] and page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.get_by_label("b_slow, as a number").input_value() == "0.00001234"
    controls.choose(2, "None")


def test_the_keyboard_moves_sliders_within_the_orderings_on_a_narrow_screen(controls):
    page = controls.page
    page.set_viewport_size({"width": 360, "height": 20})
    page.wait_for_selector(".figure > svg[viewBox^='0 0 3']")  # drawn again, some 300 pixels wide
    controls.choose(0, "rebound")
    controls.choose(1, "two-rate")
    controls.choose(2, "single-state")
    page.get_by_role("button", name="Return to the first values").first.press("Enter")
    first, drawn = (
        controls.values(),
        [each.get_attribute("d") for each in page.locator(".figure > svg .curve").all()],
    )
    page.get_by_role("combobox").nth(1).focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert controls.values()["a_fast"] > first["a_fast"]
    curves = page.locator(".figure > svg .curve").all()
    assert [each.get_attribute("d") == before for each, before in zip(curves, drawn, strict=True)] == [False, True]
    page.keyboard.press("End")
    assert controls.values()["a_fast"] == first["a_slow"]
    assert page.get_by_text("a_fast stops here, since the model keeps a_slow ≥ a_fast.").is_visible()
    controls.type({"b_fast, as a number": 7})
    assert controls.values()["b_fast"] == 1
    page.get_by_role("button", name="Return to the first values").first.press("Enter")
    assert controls.values() == first
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    controls.choose(2, "None")


def test_it_works_inline_in_a_notebook(chromium, explorer, tmp_path):
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{explorer._repr_html_()}", encoding="utf-8")
    with opened(chromium, tmp_path / "notebook.html") as page:
        assert len(Controls(page.frames[1]).lines()["aim"]) == ODD.most_trials
        page.wait_for_function("frames[0].innerHeight <= 720")


def test_any_other_frame_is_left_alone(chromium, explorer, tmp_path):
    (tmp_path / "app.html").write_text(f'<iframe height=99 srcdoc="{html.escape(explorer.html)}"></iframe>', "utf-8")
    with opened(chromium, tmp_path / "app.html") as page:
        Controls(page.frames[1])
        assert page.frames[1].locator("h1").is_visible() and page.evaluate("frames[0].innerHeight") == 99


def test_a_model_that_cannot_be_shown_is_named(explorer, controls):
    assert "particles cannot be shown in the explorer: it is simulated" in repr(explorer)
    with pytest.raises(ma.InputError, match="particles cannot be shown"):
        ma.explore(UNTRACED)
    controls.choose(0, "rebound")
    controls.choose(1, "generalization")
    assert controls.page.get_by_text("generalization needs 'target', which paradigm 'rebound' does not").is_visible()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--set b_fats=0.1", "Did you mean 'b_fast'?"),
        ("--paradigm rebound --set b_fast=2", "b_fast must lie between 0 and 1"),
        ("--paradigm rebound --set b_slow=0.9", "two-rate keeps b_fast ≥ b_slow"),
        ("--model generalization --paradigm washout", "needs 'target'"),
        ("--model pea --paradigm force-field", "pea needs movements in degrees"),
        ("--model saturating --paradigm force-field", "--set cap=VALUE"),
        ("--participant p1", "Only a fit has participants"),
    ],
)
def test_refusals(command, tmp_path, options, words):
    status, printed = command("explore", *options.split(), "--out", tmp_path / "page.html")
    assert status == 2 and words in printed and not list(tmp_path.iterdir())
