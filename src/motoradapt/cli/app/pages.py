"""What each page shows. It is all taken from results of the public API."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from motoradapt.analyses.behaviour.facts import OBSERVED
from motoradapt.analyses.behaviour.result import Behaviour
from motoradapt.base.errors import InputError
from motoradapt.cli.app.chart import Chart, chart_of
from motoradapt.cli.app.choices import Choices, flags, key_of, keywords, shell_line
from motoradapt.cli.app.session import Session
from motoradapt.cli.app.suggestions import between_sessions, suited
from motoradapt.cli.app.work import Job
from motoradapt.cli.plot import FULL_WIDTH
from motoradapt.data.paradigms.words import read_paradigm
from motoradapt.data.reading.assembly.joins import load_joined
from motoradapt.data.reading.assembly.roles import assign_roles, further_roles, roles_given
from motoradapt.data.reading.cells import label
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.formats.sheets import as_files, named_tables
from motoradapt.data.reading.options import REPORT_ROLES, ReadOptions
from motoradapt.data.reading.summary import facts
from motoradapt.data.trial_table import drive_of
from motoradapt.models.builtin import MODELS
from motoradapt.models.builtin.coin import VARIANTS

Context = dict[str, Any]
_PATIENCE_SECONDS = 0.7
"""Work that takes longer is shown as going on."""
_ROWS_SHOWN, _COLUMNS_SHOWN = 8, 80


@dataclass(frozen=True)
class Visit:
    session: Session
    choices: Choices
    arguments: Mapping[str, str]
    began: float = field(default_factory=time.monotonic)

    def awaited(self, job: Job) -> Job:
        """The job as it then stands. All parts of a page must agree on that, though it may end meanwhile."""
        job.ended.wait(0 if job.watch.is_cancelled else self.began + _PATIENCE_SECONDS - time.monotonic())
        return replace(job)

    def analysis(self, command: str) -> Job:
        return self.awaited(self.session.analysis(command, self.choices))

    def reading_options(self) -> ReadOptions:
        """The default ones, where those that were typed are refused."""
        with suppress(InputError):
            return ReadOptions.from_keywords(keywords("read", self.choices.options["read"]))
        return ReadOptions()


def data(visit: Visit) -> Context:
    files, folders = visit.session.folder.contents()
    found: Context = {"files": files, "folders": folders, "call": visit.session.call("convert", visit.choices)}
    if not visit.choices.files:
        return found
    options, inside = visit.reading_options(), visit.session.folder.check
    key = key_of("cells", visit.session.key(found["call"]))
    cells = visit.session.work.job(
        "cells",
        key,
        lambda: [
            _trials(inside(visit.choices.files[0]), options),
            *(_joined(inside(n), options, n in visit.choices.files) for n in options.join),
        ],
    )
    reading = visit.analysis("convert")
    found |= {"reading": reading, "cells": visit.awaited(cells), "blocks": _blocks(options)}
    return found | ({"facts": _facts(reading.value), "people": _people(reading.value)} if reading.value else {})


def _trials(path: Path, options: ReadOptions) -> Context:
    """The top of the first table, and the role that each column's name or the user gives it."""
    name, cells, own = next(named_tables([path], as_files([path], options)))
    given = roles_given(own, cells)
    roles = {role: column for role, column in given.items() if column in cells}
    with suppress(InputError):
        roles = assign_roles(cells, name, given, own) | {role: roles[role] for role in REPORT_ROLES if role in roles}
    return _top(name, cells, roles)


def _joined(path: Path, options: ReadOptions, holds_trials: bool) -> Context:
    cells = load_joined(path, options, holds_trials)
    return _top(str(path), cells, further_roles(options, cells, str(path)))


def _top(name: str, cells: pd.DataFrame, roles: Mapping[str, str]) -> Context:
    top = cells.iloc[:_ROWS_SHOWN, :_COLUMNS_SHOWN]
    return {
        "name": Path(name).name,
        "shape": cells.shape,
        "roles": {column: next((role for role in roles if roles[role] == column), "") for column in top.columns},
        "rows": [[label(cell) for cell in row] for row in top.astype(object).to_numpy()],
    }


def _blocks(options: ReadOptions) -> list[tuple[str, str, str, str]] | None:
    """The editor's rows of a name, a length, a kind and a size. It cannot hold blocks that differ between people."""
    try:
        blocks = read_paradigm("; ".join(options.blocks)).blocks if options.blocks else []
    except InputError:
        return None
    rows, level = [], 0.0
    for block in blocks:
        if block.ramp_from not in (None, level):
            return None
        kinds = {"none": "dark", "clamp": "clamped at", "normal": "at" if block.ramp_from is None else "ramping to"}
        size = block.clamp_error if block.feedback == "clamp" else block.perturbation
        level = level if block.feedback != "normal" else float(size)  # type: ignore[arg-type]
        rows += [("", "", "break", "")] * block.break_before
        rows.append((block.phase or "", str(block.trials), kinds[str(block.feedback)], f"{size:.10g}"))
    return rows


def _facts(found: Data) -> dict[str, str]:
    return ({"Data": "simulated"} if found.simulated else {}) | facts(found.table, found.step, found.reports)


def _people(found: Data) -> list[str]:
    return list(found.table["participant"].unique())


def check(visit: Visit) -> Context:
    reading = visit.analysis("convert")
    found: Context = {"reading": reading, "call": visit.session.call("convert", visit.choices)}
    found["left_out"] = visit.reading_options().leave_out
    if not reading.value:
        return found
    people, table = _people(reading.value), reading.value.table
    who = asked if (asked := visit.arguments.get("who")) in people else people[0]
    own = table[table["participant"] == who].set_index("trial")
    drive = pd.Series(drive_of(own), own.index).where(own["feedback"] != "none")

    def draw() -> tuple[str, bytes]:
        from motoradapt.data.reading.figure import CAPTION, draw_understood  # they load Matplotlib
        from motoradapt.reporting.files import svg_of

        with visit.session.drawing:
            return CAPTION, svg_of(draw_understood(reading.value)).encode()

    found["picture"] = visit.session.work.job("reading picture", key_of(reading.key, "picture"), draw)
    found |= {"facts": _facts(reading.value), "people": people, "who": who}
    described = visit.analysis("describe")
    found |= {"person": chart_of({"response": own["response"]}, drive, dotted=True), "described": described}
    return found | {"means": described.value and _means(described.value)}


def _means(found: Behaviour) -> Chart | None:
    if found.curves.empty:
        return None
    curves = found.curves[found.curves["source"] == OBSERVED].set_index("trial")
    sizes = curves["perturbation"].groupby("trial").agg(["min", "max"])
    common = sizes["max"].where((sizes["max"] - sizes["min"]).abs() < 1e-9)
    return chart_of({str(name): own["mean"] for name, own in curves.groupby("group", sort=False)}, common)


def _columns(visit: Visit) -> Context:
    """The reading, and its columns for the fields that take one."""
    reading = visit.analysis("convert")
    ours = ("participant", "trial", "response", "simulated", "averaged_cycles", "sign_settled", "read_as_is")
    return {
        "reading": reading,
        "columns": [name for name in reading.value.table if name not in ours] if reading.value else [],
    }


def behaviour(visit: Visit) -> Context:
    job, columns = visit.session.analysis("describe", visit.choices), _columns(visit)
    job = visit.awaited(job)
    found: Context = columns | {"job": job, "call": visit.session.call("describe", visit.choices)}
    given = visit.choices.options["describe"].get("window", [])
    found["windows"] = [each.partition("=")[::2] for each in given]
    if result := job.value:
        windows, means = result.windows.to_dict("records"), _means(result)
        # A plain number could mean the file's trial or the table's, where those differ.
        is_renumbered = found["reading"].value and found["reading"].value.renumbering
        phase = "from onset:" if result.details.is_from_onset else "all:" if is_renumbered else ""
        found |= {
            "means": means,
            "shaded": windows,
            "phase": phase,
            "offset": 1 - means.first if phase == "all:" and means else 0,
        }
        found["windows"] = [*{each["measure"]: each["trials"] for each in windows}.items()]
        found["picture"] = visit.session.figure("behaviour", job, {"kind": ["measures" if means else "summary"]})
    return found


def models(visit: Visit) -> Context:
    job = visit.session.analysis("fit", visit.choices)
    found: Context = _columns(visit) | {"call": visit.session.call("fit", visit.choices)}
    reading, known = found["reading"], MODELS | VARIANTS | visit.session.own_models
    listing = reading.value and visit.session.work.job(
        "suited", key_of(reading.key, "suited"), lambda: dict(suited(reading.value))
    )
    listing, job = listing and visit.awaited(listing), visit.awaited(job)
    reasons = (listing and listing.value) or {}
    first = dict.fromkeys([*reasons, *visit.session.own_models, *visit.choices.models])
    chosen = [known[name] for name in visit.choices.models if name in known]
    found["between_sessions"] = between_sessions(reading.value, chosen) if reading.value else []
    found |= {"known": known, "reasons": reasons, "first": first, "listing": listing, "job": job}
    return found | ({"picture": visit.session.figure("models", job, {})} if job.value else {})


def results(visit: Visit) -> Context:
    command = "describe" if visit.arguments.get("of") == "describe" else "fit"
    job, call = visit.analysis(command), visit.session.call(command, visit.choices)
    found: Context = {"job": job, "call": call, "command": command}
    if job.value:
        words = figure_words(visit.choices, command)
        picture = visit.awaited(visit.session.figure(f"{command} figure", job, words))
        found |= {"picture": picture, "kinds": job.value.kinds, "saved": replace(visit.session.saved(command, job))}
        found["plot"] = shell_line("plot", call.out, *flags(words), "--out", "figure.pdf")
    return found


def figure_words(choices: Choices, command: str) -> dict[str, list[str]]:
    return {"kind": ["summary"], "width": [FULL_WIDTH]} | choices.options[f"{command}-figure"]


PAGES: dict[str, Callable[[Visit], Context]] = {
    each.__name__: each for each in (data, check, behaviour, models, results)
}
