"""The study's trials, each labelled with its place in the schedule."""

from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.data.blocks import Stretch, find_blocks, runs
from motoradapt.data.reading.screening import find_outliers
from motoradapt.data.trial_table import drive_of, follows_break, teaches, turn_of_cues
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.statistics.contrasts import t_test

SAME_SHAPE = 0.2
"""Perturbations have one shape if, once scaled, they differ by less than this share of their size."""
SHORTEST_TURN = 5
"""Hands that alternate faster than this are trained together."""
_FEW_TURNS = 10
"""A schedule may be random if its perturbation changes direction more often than this, and than once in this many."""
_SHORTEST_BLOCK, _BEYOND_CHANCE = 20, 60
"""In perturbed trials."""
_MOST_SCATTER = 0.8
"""The SD of a block's perturbation over its mean. One catch trial in three gives 0.71."""


def labelled_trials(study: Study, screens: bool, first_row: Ints | None = None) -> pd.DataFrame:
    """A row for each of the study's. `screens` says whether wild aims are left out, as wild reaches are.

    `hand` and `target` are codes. `aim` is blank where none is scored. `_layout` describes the other columns, which
    start afresh with each participant, or on each of `first_row`.
    """
    table, reports = study.table, study.data.reports
    aim = table["aim"].to_numpy(dtype=float) if "aim" in reports else np.full(len(table), np.nan)
    if screens and "aim" in reports:
        aim = np.where(find_outliers(table, aim, study.person, not study.data.options.other_units), np.nan, aim)
    return layout_of(table, study.first_row if first_row is None else first_row).assign(
        participant=table["participant"],
        trial=table["trial"],
        response=study.responses,
        aim=aim,
        withheld=table["aiming"] == 0 if "aiming" in reports else False,
        is_clamped=table["feedback"] == "clamp",
        after_break=follows_break(table),
        is_cycle=study.data.step != "trial",
    )


def layout_of(table: pd.DataFrame, first_row: Ints) -> pd.DataFrame:
    """The place of each row in the schedule of its sequence of trials. Those begin at `first_row`."""
    codes = (
        pd.factorize(own, use_na_sentinel=False)[0] for _, own in table.reindex(columns=["hand", "target"]).items()
    )
    turn = turn_of_cues(table, first_row)
    given: dict[str, Any] = dict(
        zip(("drive", "teaches", "hand", "target"), (drive_of(table) * turn, teaches(table), *codes), strict=True)
    )
    known: dict[bytes, dict[str, Any]] = {}
    layouts = []
    for first, end in pairwise(first_row):
        own = [values[first:end] for values in given.values()]
        if (schedule := b"".join(values.tobytes() for values in own)) not in known:
            known[schedule] = _layout(*own)
        layouts.append(known[schedule])
    trials = pd.DataFrame({name: np.concatenate([own[name] for own in layouts]) for name in layouts[0]} | given)
    trials[["drive", "sign"]] = trials[["drive", "sign"]].mul(turn, axis=0)
    # Blank rows that pad one series of trials to the length of others are no trials. A lone one is a missed response.
    blocks = np.cumsum(run_starts(trials["block"].to_numpy(), np.repeat(first_row[:-1], np.diff(first_row))))
    opens_blank = (table["response"].isna() & (trials["kind"] == "idle")).groupby(blocks).cummin()
    return trials.assign(is_padding=opens_blank & (opens_blank.groupby(blocks).transform("sum") > 1))


def _layout(drive: Floats, teaching: Bools, hand: Ints, target: Ints) -> dict[str, Any]:
    """One person's blocks. `exposure` numbers those in the direction, and with the hands, that were trained first.

    It is 0 elsewhere. A hand or target is trained if the latest exposure trained it, or in the baseline the first.
    """
    blocks, sign = find_blocks(drive, teaching, partial(_changes_of_hand, hand))
    blocks = _with_last_probes(blocks, teaching)
    trained = _not_by_chance([block for block in blocks if block.kind == "trained"], sign * drive, teaching)
    taught = {block: block.first + np.flatnonzero(sign * drive[block.first : block.end] > 0) for block in trained}
    exposures = [block for block in trained if set(hand[taught[block]]) == set(hand[taught[trained[0]]])]
    row, number = np.arange(len(drive)), np.zeros(len(drive), int)
    place, is_trained = np.full(len(drive), -1), np.zeros((2, len(drive)), bool)
    for k, block in enumerate(blocks):
        place[block.first : block.end] = k
    for k, block in enumerate(exposures, 1):
        number[block.first : block.end], start = k, block.first if k > 1 else 0
        is_trained[:, start:] = [np.isin(codes[start:], codes[taught[block]]) for codes in (hand, target)]
    first = exposures[0] if exposures else Stretch("trained", 0, len(drive))
    return {
        "sign": np.full(len(drive), sign if exposures else np.nan),
        "block": place,
        "kind": np.array([*(block.kind for block in blocks), ""])[place],
        "follows_reversal": np.array([False, *(block.kind == "opposite" for block in blocks[:-1]), False])[place],
        "exposure": number,
        "is_trained_hand": is_trained[0],
        "is_trained_target": is_trained[1],
        "in_baseline": (row < first.first) & (drive == 0),
        "after_training": row >= first.end,
    }


def _with_last_probes(blocks: list[Stretch], teaching: Bools) -> list[Stretch]:
    """Where a probe happens to be a block's last trial, it is no block of its own between that and the next."""
    kept: list[Stretch] = []
    for block in blocks:
        if kept and block.kind == "idle" and block is not blocks[-1]:
            begins, lengths = runs(teaching[kept[-1].first : kept[-1].end] * 1)
            probes = lengths[~teaching[kept[-1].first + begins]]
            if block.end - block.first <= probes.max(initial=0):
                kept[-1] = replace(kept[-1], end=block.end)
                continue
        kept.append(block)
    return kept


def _changes_of_hand(hand: Ints, rows: Ints) -> Ints:
    begins, lengths = runs(hand[rows])
    return begins[1:] if lengths.min() >= SHORTEST_TURN else begins[:0]


def _not_by_chance(trained: list[Stretch], drive: Floats, teaching: Bools) -> list[Stretch]:
    """A random schedule has runs of one sign too. They are short or scattered, and hold few of its perturbations."""

    def is_block(stretch: Stretch) -> bool:
        own, before = drive[stretch.first : stretch.end][teaching[stretch.first : stretch.end]], drive[: stretch.first]
        sizes = own[own > 0]
        is_random_walk = _is_jagged(sizes) and np.diff(sizes).var() < sizes.var()
        is_set_apart = len(own) >= _SHORTEST_BLOCK or not before[-_SHORTEST_BLOCK:].any()
        return bool(is_set_apart and own.std() < _MOST_SCATTER * own.mean() and not is_random_walk)

    if not _is_jagged(np.trim_zeros(drive[teaching])):
        return trained
    blocks = list(takewhile(is_block, trained))
    held = sum(np.count_nonzero(drive[block.first : block.end]) for block in blocks)
    return blocks if held >= min(np.count_nonzero(drive) / 3, _BEYOND_CHANCE) else []


def _is_jagged(values: Floats) -> bool:
    steps = np.sign(np.diff(values))
    return bool(np.count_nonzero(np.diff(steps[steps != 0])) > max(_FEW_TURNS, len(values) / _FEW_TURNS))


def learning(trials: pd.DataFrame, curve: "Floats | pd.Series[Any]", keeps_baseline: bool) -> "pd.Series[float]":
    """Responses, or another curve on the same trials, as the change from baseline in the trained direction.

    Each hand and target has its own baseline, or the person's mean where it has none.
    """
    values = pd.Series(curve, dtype=float).where(trials["response"].notna())
    baseline = trials.assign(level=values.where(trials["in_baseline"] & (not keeps_baseline)))
    own, overall = (
        baseline.groupby(keys)["level"].transform("mean") for keys in (["participant", "hand", "target"], "participant")
    )
    return trials["sign"] * (values - own.fillna(overall).fillna(0))


def where_trained(trials: pd.DataFrame) -> "pd.Series[bool]":
    return trials["is_trained_hand"] & trials["is_trained_target"]


def share_withheld(trials: pd.DataFrame) -> "pd.Series[float]":
    """Of the trials in each one's exposure, and NaN outside exposures."""
    return trials.groupby(["participant", "exposure"])["withheld"].transform("mean").where(trials["exposure"] > 0)


def probes_of_aim(trials: pd.DataFrame) -> "pd.Series[bool]":
    """Withheld trials among aimed ones. They are no part of the learning curve, if the hand does fall back on them."""
    probes, aimed = trials["withheld"] & (share_withheld(trials) < 0.5), trials["response"].mask(trials["withheld"])
    neighbours = (aimed.groupby(trials["participant"]).shift(step) for step in (1, -1))
    drops = pd.concat([(trials["sign"] * (neighbour - trials["response"]))[probes] for neighbour in neighbours])
    return probes & (is_clear(drops) and drops.mean() > 0)


def is_clear(values: "pd.Series[float]") -> bool:
    """Whether the mean differs from 0, at 1%."""
    return bool(t_test(np.asarray(values.dropna(), dtype=float), scale=1000).p < 0.01)
