"""Units: converting them on request, and refusing responses and perturbations that cannot share theirs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError
from motoradapt.base.numbers import short
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.meanings import Mark, at_size
from motoradapt.data.reading.checks.evidence import CLEAR, pooled
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows
from motoradapt.data.trial_table import has_feedback

_CODES = (360, 999, 9999, 99999)
_SHOWN = ("perturbation", "clamp_error")
OTHER_UNITS = (
    Answer("The units differ: I'll give what cancels a perturbation of 1", {"perturbation_scale": "<size>"}, "<size>"),
    Answer("The units differ, and a fit is to find the factor", {"other_units": True}),
)


def check_codes(rows: Rows, recorded: str, options: ReadOptions) -> None:
    """Refuse numbers that stand for something else, or angles counted the long way round."""
    if not any(((rows[column] >= 270) | (rows[column] <= -270)).any() for column in (recorded, "perturbation")):
        return
    sizes = np.abs(rows[recorded])
    shown = np.abs(rows["perturbation"]) * has_feedback(rows.frame)
    ordinary = sizes[~np.isnan(sizes) & ~np.isin(sizes, _CODES)]
    usual = np.quantile(ordinary, 0.9) if len(ordinary) else 0
    coded = np.isin(shown, _CODES) & (shown > 4 * usual)
    if coded.any() and shown[~coded].max(initial=0) < shown[coded].min() / 2:
        mark = Mark.of(rows, "perturbation", rows.cell(coded.argmax(), "perturbation"))
        seen = f"{rows.place(coded.argmax(), 'perturbation')}: {mark.value} looks like a code, not a perturbation."
        raise InputError(questions=[mark.question(seen, options)])
    coded = np.isin(sizes, _CODES[1:]) & (sizes > 5 * usual)
    if coded.any():
        value = rows.cell(coded.argmax(), recorded)
        text = f"{rows.place(coded.argmax(), recorded)}: {value} looks like a code. What is it?"
        rows.ask(Question(f"response {value}", text, [rows.missing_where(value)]), options, "A response like any other")
    if options.wrap or options.other_units or options.perturbation_scale or max(np.nanmax(sizes), shown.max()) > 360:
        return
    # Angles just short of a full turn, with few on the way there, are small angles on the other side.
    turned = sizes > 330
    many_turned = turned.sum() > max(0.02 * len(ordinary), 3 * np.sum(abs(sizes - 240) < 30))
    long_way = (shown >= 270) & (usual < 90)
    if long_way.any() or many_turned:
        row, column = (long_way.argmax(), "perturbation") if long_way.any() else (turned.argmax(), recorded)
        text = f"{rows.place(row, column)}: {short(rows[column][row])} looks like an angle from 0 to 360. What is it?"
        rows.ask(Question("wrap", text, [Answer("An angle", {"wrap": True})]), options, "No angle")


def convert_units(rows: Rows, recorded: str, options: ReadOptions) -> None:
    if options.radians:
        for column in {"response": (recorded,), "perturbation": _SHOWN, "both": (recorded, *_SHOWN)}[options.radians]:
            rows[column] = np.degrees(rows[column])
        what = "response and perturbation" if options.radians == "both" else options.radians
        rows.notes.append(f"Converted the {what} from radians to degrees.")
    if options.perturbation_scale:
        for column in _SHOWN:
            rows[column] = rows[column] * options.perturbation_scale
        rows.notes.append(f"Multiplied the perturbation by {options.perturbation_scale:.6g}, to the response's units.")


def check_scale(rows: Rows, people: pd.DataFrame, simulated: bool, options: ReadOptions) -> None:
    """Judged by most of each file's people, so that no one person decides."""
    sizes = people.groupby("file")["z"].transform("size")
    for file, group in people.groupby(people["file"].where(sizes > 2, -1)):
        source = rows.source if file == -1 else rows.files[int(str(file))]
        learners = group[group["z"].abs() > CLEAR]
        if len(learners) > len(group) / 4:
            mismatch = _unlike_errors(learners) if "error" in rows else None
            mismatch = mismatch or _unlike_sizes(rows, learners, simulated)
        else:
            is_clear = abs(pooled(group["z"])) > CLEAR
            mismatch = _unlike_sizes(rows, group[group["z"] != 0], simulated) if is_clear else None
        if mismatch:
            question = Question("scale", f"{source}: {mismatch} Why?", list(_scales(rows, group, options)))
            rows.ask(question, options, "They share a unit, and people adapted just that much")


def _scales(rows: Rows, people: pd.DataFrame, options: ReadOptions) -> Iterator[Answer]:
    size, name = float(people["size"].median()), rows.spelling("perturbation")
    is_small = people["spread"].median() < size
    if is_small and rows.frame[rows.recorded].abs().quantile(0.99) <= np.pi:
        yield Answer("The responses are in radians", {"radians": "both" if options.radians else "response"})
    if is_small:
        yield Answer("The responses are a share of full adaptation", {"perturbation_scale": f"1/{size:.6g}"})
    if size <= np.pi:
        yield Answer("The perturbation is in radians", {"radians": "both" if options.radians else "perturbation"})
        yield Answer("Both are in radians", {"radians": "both"})
    if not is_small and rows.is_vacant("clamp_error"):
        clamps = {"clamp_when": [f"{rows.typed('perturbation')}!=0"]} | at_size(rows)
        yield Answer(f"'{name}' is the error of a visual clamp", clamps)
    yield from OTHER_UNITS


def _unlike_sizes(rows: Rows, learners: pd.DataFrame, simulated: bool) -> str | None:
    size, spread = float(learners["size"].median()), float(learners["spread"].median())
    # A clamp never lets up, so adaptation to it can be far smaller or larger than its error.
    clamped = (learners["normal_size"] < learners["size"] / 2).mean() > 0.5
    most = 30 if clamped and not _in_radians(size) else 3
    share, gain = (learners["spread"] / learners["size"]).quantile(0.75), learners["slope"].abs().quantile(0.75)
    if simulated:
        # Simulated people may be as slow as their maker liked.
        small = bool(share < 0.045 and gain < 0.04 and size >= 5)
    else:
        small = bool(share < 0.045 if clamped else share < 0.15 or (share < 0.3 and gain < 0.12))
        # Radians and adaptation indices span about 1, which responses to a perturbation of many units do not.
        small |= bool(size >= 5 and 0.2 < learners["spread"].quantile(0.75) < 1.6)
    large = (learners["slope"].abs() * (1 - CLEAR / learners["z"].abs())).median() > most and spread > 3 * size
    if not small and not large:
        return None
    return (
        f"the responses are on another scale than the perturbation. They span about {short(spread)}, and "
        f"'{rows.spelling('perturbation')}' reaches {short(size)}."
    )


def _in_radians(size: float) -> bool:
    """Whether a number is a whole number of degrees by more than chance."""
    return size < np.pi and abs(np.degrees(size) - round(np.degrees(size))) < 0.02 and round(size, 2) != size


def _unlike_errors(learners: pd.DataFrame) -> str | None:
    """A new perturbation is all error, however people learn, so errors show their unit better than responses do."""
    size = learners["gain"].abs()
    if size.quantile(0.75) < 0.5 or size.quantile(0.25) > 3:
        return (
            f"the errors are on another scale than the perturbation, as a change in it moves them by about "
            f"{short(float(size.median()))} times as much."
        )
    return None
