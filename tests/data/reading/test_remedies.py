"""Each of these files is asked about, and the answers that are offered lead to the right table."""

import shlex

import numpy as np
import pandas as pd
import pytest
from data.reading.experimenter import answer_until_right, is_right
from data.reading.studies import study, wide

from motoradapt.base.questions import quoted, words_of

NAMES = [f"p{i}" for i in range(1, 7)]
SIZES = np.repeat([0.0, 30, 0], [20, 60, 40])


def people(ending="normal", sizes=SIZES, **choices):
    return study(NAMES, perturbation=sizes, feedback=np.repeat(["normal", ending], [80, 40]), **choices)


def bare(table):
    return table.drop(columns=["feedback", "clamp_error"])


def visual_clamps():
    """Clamped at 15 for 40 trials, and later rotated by 30."""
    table = people(sizes=np.repeat([0.0, 30], [90, 30]))
    clamped = table["trial"].between(21, 60)
    trial = np.arange(120)
    held = 15 * 0.2 / 0.02 * (1 - 0.98 ** np.clip(trial - 20, 0, 40)) / 3
    drift = np.tile(np.where(trial > 60, held * 0.78 ** np.maximum(trial - 60, 0), held), len(NAMES))
    return table.assign(
        response=(table["response"] + drift).round(2),
        feedback=np.where(clamped, "clamp", "normal"),
        clamp_error=15.0 * clamped,
    )


def with_returns(table, back):
    both = pd.concat([table, table.assign(response=back)]).sort_index(kind="stable", ignore_index=True)
    return both.drop(columns="trial")


PLAIN, DARK, CLAMPED, VISUAL = people(), people("none"), people("clamp"), visual_clamps()
BALANCED = people(directions=[1, -1] * 3)
TRIAL, LATE, TARGET = PLAIN["trial"], PLAIN["trial"] > 80, PLAIN["trial"] % 4 * 90
ERRORS = PLAIN["perturbation"] - PLAIN["response"]
ONE_SIZE = VISUAL.assign(perturbation=VISUAL["perturbation"] + VISUAL["clamp_error"]).drop(columns="clamp_error")
SIDE = np.where(BALANCED["participant"].isin(NAMES[::2]), "links", "rechts")
TURN = np.where(SIDE == "links", 1, -1)
SMALL = PLAIN.assign(perturbation=0.0, clamp_error=PLAIN["perturbation"] / 15)
SMALL["feedback"] = np.where(SMALL["clamp_error"], "clamp", "normal")
NUMBER = PLAIN["participant"].str[1:].astype(int) - 1
HALF = (TRIAL - 1) // 60 + 1
DAYS = {f"tag{day}.csv": PLAIN[day == HALF].assign(trial=(TRIAL - 1) % 60 + 1) for day in (1, 2)}
OWN_IDS = PLAIN
OWN_FILES = {
    f"{name}_{day}.csv": own.drop(columns=["participant", "trial"])
    for (name, day), own in OWN_IDS.groupby(["participant", HALF])
}
GAIN = bare(PLAIN).assign(perturbation=12 / (12 + PLAIN["perturbation"] / 10), response=12 + PLAIN["response"] / 10)


def scaled(table, factor):
    return table.assign(perturbation=table["perturbation"] * factor, response=table["response"] * factor)


# The file or files, the options at first, and the right table.
CASES = {
    "darkness": (bare(DARK).assign(Sicht=np.where(LATE, "nein", "ja")), {}, DARK),
    "a name and a value with spaces": (
        bare(DARK).assign(**{"vu (50%), d'abord": np.where(LATE, "pas du tout", "oui")}),
        {},
        DARK,
    ),
    "darkness as blanks": (bare(DARK).assign(kuva=np.where(LATE, None, "x")), {}, DARK),
    "clamps": (bare(CLAMPED).assign(art=LATE * 1), {}, CLAMPED),
    "a flag that means nothing": (bare(DARK).assign(art=LATE * 1), {}, DARK.assign(feedback="normal")),
    "clamps that showed an error": (ONE_SIZE, {}, VISUAL),
    "unmarked visual clamps": (
        ONE_SIZE.drop(columns="feedback").assign(fest=VISUAL["feedback"] == "clamp"),
        {},
        VISUAL,
    ),
    "a small clamp that nothing marks": (
        bare(SMALL).assign(perturbation=SMALL["clamp_error"]),
        {},
        SMALL,
    ),
    "a perturbation that is switched off": (
        bare(PLAIN).assign(perturbation=30, an=PLAIN["perturbation"] > 0),
        {},
        PLAIN,
    ),
    "a direction in its own column": (
        bare(BALANCED).assign(perturbation=BALANCED["perturbation"].abs(), seite=SIDE),
        {},
        BALANCED,
    ),
    "a direction of clamps": (
        VISUAL.assign(response=VISUAL["response"] * TURN, seite=SIDE),
        {},
        VISUAL.assign(**{name: VISUAL[name] * TURN for name in ("response", "perturbation", "clamp_error")}),
    ),
    "errors as responses": (bare(PLAIN).assign(response=ERRORS), {}, PLAIN),
    "responses as errors": (bare(PLAIN).rename(columns={"response": "error"}), {}, PLAIN),
    "directions in the room": (
        bare(PLAIN).assign(response=(PLAIN["response"] + TARGET) % 360, Ziel=TARGET),
        {},
        PLAIN,
    ),
    "a gain": (GAIN, {}, scaled(PLAIN, 0.1)),
    "marked returns": (
        with_returns(bare(PLAIN), PLAIN["response"] - 180).assign(weg=["hin", "zurück"] * len(PLAIN)),
        {},
        PLAIN,
    ),
    "unmarked returns": (with_returns(bare(PLAIN), PLAIN["response"] - 180), {}, PLAIN),
    "numbered returns": (
        with_returns(bare(PLAIN), PLAIN["response"] - 180).assign(trial=np.tile(np.arange(240) + 1, 6)),
        {},
        PLAIN,
    ),
    "ids under another name": (
        bare(PLAIN).rename(columns={"participant": "Wer", "trial": "Nr"}),
        {},
        PLAIN,
    ),
    "ids under another name, with trials": (
        bare(PLAIN).rename(columns={"participant": "Wer"}),
        {},
        PLAIN,
    ),
    "a counter in another order": (
        bare(PLAIN)
        .sort_values("trial", key=lambda trial: trial.astype(str))
        .sort_values("participant", kind="stable")
        .rename(columns={"trial": "Nr"}),
        {},
        PLAIN,
    ),
    "a counter with gaps": (
        bare(PLAIN)[TRIAL != 30].rename(columns={"trial": "Nr"}),
        {},
        PLAIN.assign(response=PLAIN["response"].mask(TRIAL == 30)),
    ),
    "ids that restart": (
        bare(PLAIN).assign(participant=NUMBER % 3, Alter=NUMBER // 3).rename(columns={"trial": "Nr"}),
        {},
        PLAIN.assign(participant=(NUMBER // 3).astype(str) + "/" + (NUMBER % 3).astype(str)),
    ),
    "no ids": (
        bare(PLAIN).drop(columns=["participant", "trial"]),
        {},
        PLAIN.assign(participant=PLAIN["participant"].str[1:]),
    ),
    "ids in two cases": (
        PLAIN.assign(participant=PLAIN["participant"].mask(LATE, PLAIN["participant"].str.upper())),
        {},
        PLAIN,
    ),
    "two responses": (
        bare(PLAIN).assign(hand_angle=PLAIN["response"], response=PLAIN["perturbation"] / 2),
        {},
        PLAIN,
    ),
    "no response": (
        bare(PLAIN).assign(RT=300 + TRIAL * 37 % 101).rename(columns={"response": "Winkel"}),
        {},
        PLAIN,
    ),
    "a file for each day": (DAYS, {}, PLAIN),
    "a file for each person and day": (
        {
            f"{name}_{day}": own.drop(columns="participant")
            for day, table in DAYS.items()
            for name, own in table.groupby("participant")
        },
        {},
        PLAIN,
    ),
    "sessions without a word for them": (OWN_FILES, {}, OWN_IDS),
    "several people's sessions as one's": (OWN_FILES, {"each_file": "session"}, OWN_IDS),
    "numbers that restart": (PLAIN.assign(trial=(TRIAL - 1) % 60, Teil=HALF), {}, PLAIN),
    "numbers that restart in sessions": (
        PLAIN.assign(trial=(TRIAL - 1) % 60, Teil=HALF),
        {},
        PLAIN,
    ),
    "numbers that mean nothing": (PLAIN.assign(trial=TRIAL % 8), {}, PLAIN),
    "a late start on its own schedule": (
        PLAIN.mask(PLAIN["participant"].eq("p1") & LATE & (TRIAL > 0), DARK).query("participant != 'p1' or trial > 50"),
        {},
        PLAIN.query("participant != 'p1'"),
    ),
    "blank clamps": (wide(CLAMPED), {}, CLAMPED),
    "coded clamps": (wide(CLAMPED).fillna(999), {}, CLAMPED),
    "a word for darkness": (bare(DARK).assign(kind=np.where(LATE, "dark", "a")), {}, DARK),
    "unknown feedback": (
        DARK.assign(feedback=np.where(LATE, "aus", "normal")),
        {},
        DARK,
    ),
    "feedback that is none of ours": (PLAIN.assign(feedback=TRIAL % 3 + 5), {}, PLAIN),
    "a code for no response": (
        PLAIN.assign(response=PLAIN["response"].mask(TRIAL == 7, 999)),
        {},
        PLAIN.assign(response=PLAIN["response"].mask(TRIAL == 7)),
    ),
    "a word for no response": (
        PLAIN.assign(response=PLAIN["response"].astype(object).mask(TRIAL == 7, "too slow")),
        {},
        PLAIN.assign(response=PLAIN["response"].mask(TRIAL == 7)),
    ),
    "angles to 360": (PLAIN.assign(response=PLAIN["response"] % 360), {}, PLAIN),
    "radians": (PLAIN.assign(response=np.radians(PLAIN["response"])), {}, PLAIN),
    "an index": (PLAIN.assign(response=PLAIN["response"] / 30), {}, scaled(PLAIN, 1 / 30)),
    "flipped responses": (
        BALANCED.assign(response=BALANCED["response"] * TURN),
        {},
        BALANCED.assign(perturbation=PLAIN["perturbation"], response=BALANCED["response"] * TURN),
    ),
    "a schedule that differs": (
        bare(PLAIN).assign(perturbation=PLAIN["perturbation"] / 30),
        {"schedule": "plan.csv"},
        PLAIN,
    ),
    "feedback beside a schedule": (
        bare(PLAIN).drop(columns="perturbation").assign(Feedback=TRIAL % 3 + 5),
        {"schedule": "plan.csv"},
        PLAIN,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_answers_lead_to_the_right_table(case, command, tmp_path, monkeypatch):
    tables, options, right = CASES[case]
    tables = tables if isinstance(tables, dict) else {"in.csv": tables}
    monkeypatch.chdir(tmp_path)
    for name, table in (tables | {"plan.csv": pd.DataFrame({"rotation": SIZES})}).items():
        table.to_csv(name, index=False)
    reached = answer_until_right([*tables], right, options)
    assert reached and 1 <= reached.rounds <= 2
    typed = shlex.split(" ".join(map(quoted, words_of(reached.options))))
    assert command("convert", *tables, *typed, "--out", "tidy.csv")[0] == 0
    assert is_right(pd.read_csv("tidy.csv"), right)
    assert command("convert", "tidy.csv", "--out", "again.csv")[0] == 0
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "tidy.csv").read_bytes()


@pytest.mark.parametrize(
    "value", ["a b", "p*", "x!=1", "(a)", "a,b", "a;b", "a&b", "a|b", "a<b", "k=='v'", "@a", "{a}"]
)
def test_what_any_shell_would_take_apart_is_in_double_quotes(value):
    """cmd.exe knows no others."""
    assert quoted(value) == f'"{value}"'
    assert shlex.split(quoted(value)) == [value]
