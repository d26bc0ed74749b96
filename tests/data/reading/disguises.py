"""Right trial tables under nonsense names, with harmless columns added, and with up to two disguises."""

from itertools import combinations

import numpy as np
import pandas as pd

from .knowledge import CORE, TRUTH, Case


def _schedule(random):
    """The perturbation or clamp error and the feedback of one of the usual designs, and the trials with a response."""
    size, base = random.choice([15.0, 30, 45]), random.integers(3, 9) * 8
    learn, end = random.integers(8, 24) * 8, random.integers(3, 8) * 8
    start = [(base, 0, "normal"), (learn, size, "normal")]
    designs = {
        "washout": [*start, (end, 0, "normal")],
        "aftereffect": [*start, (end, 0, "none")],
        "probe and washout": [*start, (16, size, "none"), (end, 0, "normal")],
        "rebound": [*start, (16, -size, "normal"), (end, 0, "clamp")],
        "savings": [*start, (end, 0, "none"), (end, 0, "normal"), (learn // 2, size, "normal")],
        "clamp": [start[0], (learn, 15, "clamp"), (end, 0, "none")],
        "clamp and rotation": [start[0], (learn // 2, 15, "clamp"), (end, 0, "normal"), (learn // 2, size, "normal")],
    }
    name = random.choice([*designs, "gradual", "interleaved", "force field"])
    lengths, sizes, kinds = zip(*designs.get(name, designs["washout"]), strict=True)
    shown, feedback = np.repeat(sizes, lengths).astype(float), np.repeat(kinds, lengths).astype(object)
    if name == "gradual":
        shown[base : base + learn] = np.minimum(np.linspace(0, 1.5 * size, learn), size)
        feedback[-end:] = "none"
    if name in ("interleaved", "force field"):
        feedback[random.random(len(shown)) < 0.25] = "none" if name == "interleaved" else "clamp"
        shown[feedback == "clamp"] = 0
    return shown, feedback, (feedback == "clamp") | (name != "force field")


def simulated_table(random, most):
    """Two-rate learners with from 2° to 12° of scatter, part of it unseen, with drift and a few lapses."""
    shown, feedback, recorded = _schedule(random)
    count, scatter, seen = random.integers(6, most + 1), random.uniform(2, 12), random.uniform(0.2, 1)
    direction = random.choice([-1, 1], count) if random.random() < 0.3 else np.ones(count)
    retention = np.array([random.uniform(0.55, 0.9, count), random.uniform(0.99, 0.999, count)])
    learning = np.array([random.uniform(0.1, 0.4, count), random.uniform(0.01, 0.08, count)])
    states, moved = np.zeros((2, count)), np.empty((count, len(shown)))
    for n, (size, kind) in enumerate(zip(shown, feedback, strict=True)):
        moved[:, n] = random.normal(states.sum(axis=0), scatter * seen**0.5)
        error = (size * direction - moved[:, n] * (kind == "normal")) * (kind != "none")
        states = retention * states + learning * error + random.normal(0, scatter / 10, states.shape)
    moved += random.normal(random.normal(0, 1.5, (count, 1)), scatter * (1 - seen) ** 0.5, moved.shape)
    moved += (random.random(moved.shape) < 0.01) * random.normal(0, 30, moved.shape)
    sizes, kinds = np.outer(direction, shown).ravel(), np.tile(feedback, count)
    columns = [
        np.repeat([f"p{i + 1}" for i in range(count)], len(shown)),
        np.tile(np.arange(len(shown)) + 1, count),
        np.where(kinds == "clamp", 0, sizes),
        np.where(recorded, np.clip(moved, -170, 170), np.nan).ravel().round(3),
        kinds,
        np.where(kinds == "clamp", sizes, 0),
    ]
    return pd.DataFrame(dict(zip(CORE, columns, strict=True)))


def some_of(table, random, most):
    """From 6 to `most` of a real table's people."""
    people = table["participant"].unique()
    chosen = random.choice(people, min(random.integers(6, most + 1), len(people)), replace=False)
    return table.loc[table["participant"].isin(chosen), CORE].reset_index(drop=True)


def _nonsense(random):
    return "".join(random.choice(list("bdgklmnprstvz")) + random.choice(list("aeiou")) for _ in range(4))


def _flag(marked, random):
    pairs = [(0, 1), (1, 0), (True, False), (1, 2), ("ja", "nein"), ("x", ""), (_nonsense(random), _nonsense(random))]
    return np.where(marked, *pairs[random.integers(len(pairs))])


def harmless_columns(table, random):
    count, person = len(table), pd.factorize(table["participant"])[0]
    error = (table["perturbation"] - table["response"]).abs()
    step = table.groupby("participant").cumcount()
    changes = table["perturbation"].diff().abs().gt(10) & (step > 0)
    begun = (table["perturbation"].ne(0) | table["clamp_error"].ne(0)).groupby(person).cummax()
    by_phase = changes.groupby(person).cumsum() + 1
    return {
        "reaction time": (random.lognormal(5.8, 0.25, count) + 2 * table["perturbation"].abs()).round(),
        "hit": _flag(error + random.normal(0, 1, count) < random.uniform(3, 10), random),
        "too slow": _flag(random.random(count) < random.uniform(0.02, 0.2), random),
        "block": by_phase if random.random() < 0.4 else step // random.integers(20, step.max() // 2 + 21) + 1,
        "part": np.where(table["perturbation"].ne(0) | table["clamp_error"].ne(0), 2, 1 + 2 * begun),
        "sex": random.choice(["f", "m"], person.max() + 1)[person],
    }


def _hide(kind, has_error):
    def disguise(cells, options, random):
        marked = (cells["feedback"] == kind) & (cells["true error"].ne(0).any() == has_error or kind == "none")
        if not marked.any():
            return None
        flag = _flag(marked, random)
        if random.random() < 0.25:
            # One column for all kinds of trial.
            flag = np.where(marked, 3, 1 + cells["perturbation"].ne(0))
        cells = cells.assign(**{kind: flag}, feedback=cells["feedback"].mask(marked, "normal"))
        if has_error:
            cells["perturbation"] = cells["perturbation"].mask(marked, cells.pop("clamp_error"))
        return cells

    return disguise


def _has_errors(cells):
    return (cells["true size"].ne(0) & cells["true kind"].eq("normal") & cells["response"].notna()).any()


def _errors_as_hand(cells, options, random):
    return cells.assign(response=cells["perturbation"] - cells["response"]) if _has_errors(cells) else None


def _hand_as_errors(cells, options, random):
    return cells.rename(columns={"response": "error"}) if _has_errors(cells) else None


def _absolute(cells, options, random):
    sets = [np.arange(0, 360, 45), [45, 90, 135], [60, 120], [75, 90, 105], [-30, 0, 30]]
    targets = np.asarray(sets[random.integers(len(sets))])
    reach = (~cells["true return"]).cumsum()
    in_turn = targets[cells.get("trial", reach) % len(targets)]
    visited = in_turn if random.random() < 0.5 else random.choice(targets, len(cells) + 1)[reach]
    return cells.assign(response=cells["response"] + visited, target=visited)


def _other_sign(cells, options, random):
    options["sign"] = "opposite"
    return cells


def _gain(cells, options, random):
    if cells["true error"].any():
        return None
    cells = cells.assign(**{name: cells[name] / 15 for name in ("true size", "true response")})
    return cells.assign(perturbation=12 / (12 + cells["perturbation"] / 15), response=12 + cells["response"] / 15)


def _returns(cells, options, random):
    recorded = "response" if "response" in cells else "error"
    back = cells[recorded] + random.normal(0, 3, len(cells))
    back = back % 360 - 180 if random.random() < 0.5 else random.normal(0, 5, len(cells))
    both = (
        pd.concat([cells, cells.assign(**{recorded: back, "true return": True})])
        .sort_index(kind="stable")
        .reset_index(drop=True)
    )
    both = both.assign(way=_flag(both.index % 2, random)) if random.random() < 0.5 else both
    return both.drop(columns="trial")


def _run_together(cells, options, random):
    return cells.rename(columns={"participant": "who", "trial": "counter"})


def _room_radians(cells, options, random):
    cells = _absolute(cells, options, random)
    turned = cells["response"] - random.choice([0, 90]) + 180
    return cells.assign(response=np.radians(turned % 360 - 180))


def _words(cells, options, random):
    """Only the dark trials are marked by the user, although the same column has a word for clamps."""
    if not (cells["feedback"] == "clamp").any():
        return None
    ending = random.choice(["_cursor", " trial", "2", "Block"])
    words = {"normal": f"live{ending}", "clamp": f"clamped{ending}", "none": f"hidden{ending}"}
    shown = cells["perturbation"].mask(cells["feedback"] == "clamp", cells["clamp_error"])
    options["no_feedback_when"] = [f"FLAG=hidden{ending}"] * bool((cells["feedback"] == "none").any())
    return cells.assign(clamp=cells["feedback"].map(words), perturbation=shown).drop(
        columns=["feedback", "clamp_error"]
    )


def _clamps_beside_a_direction(cells, options, random):
    """Every perturbation is a clamp, and the only flag is each person's direction."""
    is_clamp = cells["feedback"] == "clamp"
    if (cells["perturbation"].ne(0) & ~is_clamp).any() or (is_clamp & cells["clamp_error"].eq(0)).any():
        return None
    leftward = cells.groupby("participant")["clamp_error"].transform("sum") > 0
    feedback = cells["feedback"].mask(is_clamp, "normal")
    return cells.assign(side=leftward * 1, perturbation=cells["clamp_error"], feedback=feedback, clamp_error=0.0)


# In the order in which they are put on.
DISGUISES = {
    "darkness": _hide("none", False),
    "zero-error clamp": _hide("clamp", False),
    "visual clamp": _hide("clamp", True),
    "words for the kinds": _words,
    "clamps beside a direction": _clamps_beside_a_direction,
    "errors as hand": _errors_as_hand,
    "hand as errors": _hand_as_errors,
    "return movements": _returns,
    "absolute directions": _absolute,
    "radians in the room": _room_radians,
    "gain": _gain,
    "other sign": _other_sign,
    "people run together": _run_together,
}
_EXCLUSIVE = (
    {"zero-error clamp", "visual clamp", "words for the kinds", "clamps beside a direction"},
    {"darkness", "words for the kinds"},
    {"errors as hand", "hand as errors", "absolute directions", "radians in the room", "gain"},
    {"gain", "return movements"},
)
"""Each of these sets says different things of the same cells."""
PAIRS = [pair for pair in combinations(DISGUISES, 2) if not any(set(pair) <= each for each in _EXCLUSIVE)]


def case_of(right, kinds, random):
    """None if the table has nothing for these disguises to hide. Without any, columns are only renamed and added."""
    known = {name: right[column] for name, column in TRUTH.items()} | {"true return": False}
    cells, options = right.assign(**harmless_columns(right, random), **known), {}
    for kind in kinds:
        if (cells := DISGUISES[kind](cells, options, random)) is None:
            return None
    plain = {"clamp_error": 0, "feedback": "normal"}
    truth = cells[list(known)]
    cells = cells.drop(
        columns=[*known, *(name for name in plain if name in cells and cells[name].eq(plain[name]).all())]
    )
    is_negated = "sign" not in options and "gain" not in kinds and random.random() < 0.5
    if is_negated:
        cells = cells.assign(**{name: -cells[name] for name in ("perturbation", "clamp_error") if name in cells})
    names = {name: _nonsense(random) for name in cells}
    options["column"] = {role: name for role, name in names.items() if role in (*CORE, "error")}
    for name in {"no_feedback_when"} & set(options):
        options[name] = [condition.replace("FLAG", names["clamp"]) for condition in options[name]]
    if "gain" in kinds:
        right = right.assign(perturbation=right["perturbation"] / 15, response=right["response"] / 15)
    return Case(kinds, cells.rename(columns=names), options, right, names, truth, "opposite" if is_negated else "same")


def case_from(choices, random, real_tables=(), most=24):
    """A case with one of these sets of disguises, and where its table is from. With real tables, half are those."""
    is_real = bool(real_tables) and random.random() < 0.5
    while True:
        kinds = choices[random.integers(len(choices))]
        # Some pairs fit no table, as when a study of clamps alone has no errors to record.
        for _ in range(20):
            name = random.choice(list(real_tables)) if is_real else "simulated"
            right = some_of(real_tables[name], random, most) if is_real else simulated_table(random, most)
            if case := case_of(right, kinds, random):
                return name, case
