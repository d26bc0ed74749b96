"""What each trial was: its feedback and perturbation, and whether it belongs to the baseline."""

from dataclasses import replace

import numpy as np

from motoradapt.base.arrays import Bools
from motoradapt.base.errors import InputError, ask
from motoradapt.base.questions import Answer
from motoradapt.data.measuring.options import METRES, MeasureOptions, field_in_si
from motoradapt.data.reading.assembly.conditions import resolve_conditions
from motoradapt.data.reading.assembly.preparation import baseline_trials
from motoradapt.data.reading.cells import between
from motoradapt.data.reading.rows import Rows


def resolve(trials: Rows, options: MeasureOptions) -> Bools:
    """Put the file's conditions in the trial table's terms, adding none that it lacks. Returns the clamp trials."""
    held = set(trials.columns)
    if options.all_clamp:
        trials.frame["feedback"] = "clamp"
    if "perturbation" not in held:
        trials.frame["perturbation"] = 0.0
    resolve_conditions(trials, options.reading())
    unstated = {"perturbation", "clamp_error", *(["feedback"] if (trials["feedback"] == "normal").all() else [])} - held
    clamp = np.asarray(trials["feedback"] == "clamp")
    trials.frame = trials.frame.drop(columns=list(unstated))
    return clamp


def channel_trials(trials: Rows, clamp: Bools, astray: float) -> Bools:
    """Outside a channel the force is the field's own, and its similarity to the field is 1 whatever was learned.

    `astray` is the share of the movements that are too crooked to have been in a channel.
    """
    if clamp.any():
        return clamp
    marked = Answer("I'll mark them", {"clamp_when": ["<column=value>"]}, "<column=value>")
    only = "Only channel trials have a similarity index. Which are they?"
    if "feedback" in trials or "perturbation" in trials:
        text = f"{trials.source}: nothing marks the channel trials. {only}"
        raise ask("channel trials", text, [marked, Answer("The file holds no others", {"all_clamp": True})])
    if astray > 0.05:
        text = f"{trials.source}: {astray:.0%} of the movements are too crooked to have been in a channel. {only}"
        path = {"field": None, "baseline_force": None, "measure": "displacement"}
        raise ask("channel trials", text, [marked, Answer("There were none, so measure the path", path)])
    trials.frame["feedback"] = "clamp"
    trials.notes.append("Every trial is taken as a channel trial. If only some are, add --clamp-when COLUMN=VALUE.")
    return ~clamp


def baseline_channels(trials: Rows, channel: Bools, options: MeasureOptions) -> Bools:
    given = options.baseline_force
    assert given
    if isinstance(given, str):
        chosen = channel & replace(trials, notes=[]).matching([given], "--baseline-force")
    elif options.trial_numbers:
        # Those are the user's own numbers, and no file's.
        chosen = channel & between(trials["trial"], *given)
    else:
        chosen = channel & baseline_trials(trials, given, "--baseline-force")
    if not chosen.any():
        raise InputError(f"--baseline-force names no channel trial of {trials.source}. Check its trials.")
    return chosen


def scale_field(trials: Rows, options: MeasureOptions) -> None:
    """A similarity of 1 cancels the whole field, so a perturbation in the field's units becomes a share of it."""
    if "perturbation" not in trials:
        return
    sizes = np.abs(trials["perturbation"])
    for unit, metres in METRES.items():
        strength = abs(field_in_si(str(options.field))) * metres
        if np.isclose(sizes, strength, rtol=1e-4, atol=0).any() and not (sizes == 1).all(where=sizes > 0):
            trials.frame["perturbation_in_file"] = trials["perturbation"]
            trials.frame["perturbation"] = trials["perturbation"] / strength
            trials.notes.append(
                f"The perturbation is divided by the field's {strength:g} N·s/{unit}, so 1 is all of it."
            )
            return
