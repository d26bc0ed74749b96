"""Units: converting them on request, and refusing responses and perturbations that cannot share theirs."""

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted, short
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.roles import column_option
from motoradapt.data.reading.checks.evidence import CLEAR, pooled
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows

_CODES = (360, 999, 9999, 99999)
_SHOWN = ("perturbation", "clamp_error")


def check_codes(rows: Rows, recorded: str, options: ReadOptions) -> None:
    """Refuse numbers that stand for something else, or angles counted the long way round."""
    if not any(((rows[column] >= 270) | (rows[column] <= -270)).any() for column in (recorded, "perturbation")):
        return
    sizes = np.abs(rows[recorded])
    shown = np.abs(rows["perturbation"]) * (rows.frame["feedback"] == "normal").to_numpy()
    ordinary = sizes[~np.isnan(sizes) & ~np.isin(sizes, _CODES)]
    usual = np.quantile(ordinary, 0.9) if len(ordinary) else 0
    coded = np.isin(shown, _CODES) & (shown > 4 * usual)
    if coded.any() and shown[~coded].max(initial=0) < shown[coded].min() / 2:
        value = rows.cell(coded.argmax(), "perturbation")
        condition = rows.condition("perturbation", value)
        raise InputError(
            f"{rows.place(coded.argmax(), 'perturbation')}: {value} ({counted(int(coded.sum()), 'trial')}) looks like "
            f"a code, not a perturbation. Add --clamp-when {condition} if it marks error clamps, --no-feedback-when "
            f"{condition} if nothing was shown, or --zero-when {condition} if there was no perturbation."
        )
    coded = np.isin(sizes, _CODES[1:]) & (sizes > 5 * usual)
    if coded.any():
        value = rows.cell(coded.argmax(), recorded)
        raise InputError(
            f"{rows.place(coded.argmax(), recorded)}: {value} looks like a code for a missing response. "
            f"If it is one, add --exclude-when {rows.condition(recorded, value)}."
        )
    if options.wrap or options.other_units or options.perturbation_scale or max(np.nanmax(sizes), shown.max()) > 360:
        return
    # Angles just short of a full turn, with few on the way there, are small angles on the other side.
    turned = sizes > 330
    many_turned = turned.sum() > max(0.02 * len(ordinary), 3 * np.sum(abs(sizes - 240) < 30))
    long_way = (shown >= 270) & (usual < 90)
    if long_way.any() or many_turned:
        row, column = (long_way.argmax(), "perturbation") if long_way.any() else (turned.argmax(), recorded)
        raise InputError(
            f"{rows.place(row, column)}: {short(rows[column][row])} looks like an angle from 0 to 360. Add --wrap to "
            "count angles from -180 to 180, or --other-units if these are no angles."
        )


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
        mismatch = None
        if len(learners) > len(group) / 4:
            mismatch = (_unlike_errors(learners) if "error" in rows else None) or _unlike_sizes(
                rows, learners, simulated
            )
        elif abs(pooled(group["z"])) > CLEAR:
            mismatch = _unlike_sizes(rows, group[group["z"] != 0], simulated)
        if mismatch:
            rows.doubt(f"{source}: {mismatch}", options)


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
    if small:
        remedy = (
            "If responses are in radians, add --radians response. If they are a share of full adaptation, add "
            f"--perturbation-scale 1/{size:.6g}"
        )
    else:
        remedy = (
            "If the perturbation is in radians, add --radians perturbation. Otherwise add --perturbation-scale "
            "FACTOR, the response that would cancel a perturbation of 1"
        )
        if rows.is_vacant("clamp_error") and rows.origins.get("perturbation", "").startswith("'"):
            clamps = f"--clamp-when {quoted(rows.typed('perturbation') + '!=0')}"
            shown = column_option("clamp_error", rows.spelling("perturbation"))
            remedy = f"If it is the error of a visual clamp, add {clamps} {shown}. {remedy}"
    return (
        f"the responses are on another scale than the perturbation. They span about {short(spread)}, and "
        f"'{rows.spelling('perturbation')}' reaches {short(size)}. {remedy}. To fit the factor instead, use "
        "--free scale; to take the numbers as they are, --other-units."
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
            f"{short(float(size.median()))} times as much. Add --radians response if they are in radians, or else "
            f"--perturbation-scale {size.median():.2g}, or --other-units to take the numbers as they are."
        )
    return None


def check_learnable(rows: Rows, recorded: str) -> None:
    if np.isnan(rows[recorded]).all():
        raise InputError(
            f"{rows.source} has no responses: '{rows.spelling(recorded)}' is blank or excluded on every trial. "
            "Name the column that has them with --column response=NAME."
        )
    normal = (rows.frame["feedback"] == "normal").to_numpy()
    if not (rows["perturbation"].any(where=normal) or rows["clamp_error"].any()):
        name = rows.spelling("perturbation")
        hidden = rows["perturbation"][(rows.frame["feedback"] == "clamp").to_numpy()].any()
        raise InputError(
            f"{rows.source}: nothing drives learning, as no trial with feedback has a perturbation or a clamp error. "
            + (
                f"If '{name}' is the error that clamp trials showed, add {column_option('clamp_error', name)}."
                if hidden
                else f"Is '{name}' the right column? Name it with --column perturbation=NAME or clamp_error=NAME."
            )
        )
