"""The steps from files to the trial table, in their order."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from motoradapt.base.asking import asking, is_at_issue
from motoradapt.base.converters import Given
from motoradapt.base.errors import InputError, ask
from motoradapt.base.questions import Answer
from motoradapt.base.remembering import remembering
from motoradapt.base.signatures import called_with
from motoradapt.data.reading.assembly import preparation
from motoradapt.data.reading.assembly.averages import drop_summaries
from motoradapt.data.reading.assembly.conditions import mark_filled_trials, resolve_conditions
from motoradapt.data.reading.assembly.cycles import average_cycles
from motoradapt.data.reading.assembly.error_cells import check_error_cells
from motoradapt.data.reading.assembly.gaps import fill_gaps, fill_late_starts, late_starters
from motoradapt.data.reading.assembly.lacking import check_learnable
from motoradapt.data.reading.assembly.layouts import STACKED, long_rows
from motoradapt.data.reading.assembly.numbering import OverlapError, number_trials
from motoradapt.data.reading.assembly.openmotor import apply_conventions, check_conventions, openmotor_roles
from motoradapt.data.reading.assembly.padding import drop_padding, mark_padding
from motoradapt.data.reading.assembly.people import as_a_table, identify, join_files, name_sessions
from motoradapt.data.reading.assembly.roles import account, further_roles
from motoradapt.data.reading.assembly.schedules import join_own_schedules, join_schedule, load_schedule
from motoradapt.data.reading.assembly.stated import lay_blocks, resolve_blocks
from motoradapt.data.reading.assembly.tools import apply_tools
from motoradapt.data.reading.assembly.wide_joins import join_wide
from motoradapt.data.reading.cells import distinct, key, natural, parse, spelled, truth
from motoradapt.data.reading.checks import scale
from motoradapt.data.reading.checks.designs import check_designs
from motoradapt.data.reading.checks.evidence import weigh
from motoradapt.data.reading.checks.marks import UNMARKED_CLAMPS, check_overshoot
from motoradapt.data.reading.checks.offsets import check_offsets
from motoradapt.data.reading.checks.reading import check_reading
from motoradapt.data.reading.checks.sample import Modelled, Sample
from motoradapt.data.reading.checks.sign import apply_sign, check_sign, decide_sign, directions, note_sign
from motoradapt.data.reading.data import DESCRIBING_COLUMNS, REQUIRED_COLUMNS, Data, Renumbering, Source, is_trial_table
from motoradapt.data.reading.formats.frames import Files, Frame, as_pandas, columns_apart, gathered
from motoradapt.data.reading.formats.loading import from_frame
from motoradapt.data.reading.formats.paths import check_one_each, in_order
from motoradapt.data.reading.formats.sheets import as_files, named_tables
from motoradapt.data.reading.names import unit_in
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.reports.aiming import mark_withheld, take_aiming
from motoradapt.data.reading.reports.roles import copy_of
from motoradapt.data.reading.reports.taking import copy_reports, take_reports
from motoradapt.data.reading.rows import IN_FILE, PERSON, Rows, split
from motoradapt.data.trial_table import REPORTS

Readable = Files | Frame | Data


class ReadArguments(ReadOptions, kw_only=False):
    source: Readable


@called_with(ReadArguments)
def read(arguments: ReadArguments) -> Data:
    """Read a lab's files as a trial table. What is ambiguous is refused, with the keyword that settles it.

    Parameters
    ----------
    source : path, paths, data frame or dict of columns
        CSV, Excel, MATLAB, R or Parquet files, or a table in memory. It may be long or wide.

    Returns
    -------
    Data
        `.table` is the trial table, and `.notes` say what was decided.

    Examples
    --------
    >>> table = ma.simulate("two-rate", "washout", {"sd_output": 2}).table.rename(columns={"response": "reach"})
    >>> len(ma.read(table, column={"response": "reach"}).table)
    240
    """
    return asking(partial(read_data, arguments.source), arguments.only(ReadOptions))


@remembering()
@columns_apart()
def read_data(source: Readable, options: ReadOptions, modelled: Modelled | None = None) -> Data:
    """`modelled` gives the columns that a fit's models read. What those explain is no misreading."""
    if isinstance(source, Data):
        return _read_again(source, options, modelled)
    given = as_pandas(source)
    if options.baseline_per and not options.baseline:
        trials = Answer("I'll give them, as in 17-32", {"baseline": "<first-last>"}, "<first-last>")
        raise ask("baseline trials", "A baseline is to be taken for each value of a column. Of which trials?", [trials])
    paths: list[Path] = []
    if isinstance(given, pd.DataFrame):
        check_one_each({"schedule": options.schedule}, 1)
    else:
        paths, options = in_order(given, options)
    rows, presumed, options = _load(given if isinstance(given, pd.DataFrame) else paths, as_files(paths, options))
    apply_tools(rows, join_wide(rows, options), partial(further_roles, options))
    check_error_cells(rows, options)
    late = _arrange(rows, options)
    _prepare(rows, options, late)
    data = _interpret(rows, options, presumed, modelled)
    paths += [Path(name) for name in options.other_files if os.path.isfile(name)]  # noqa: PTH113
    return replace(data, sources=tuple(map(Source.of, paths)))


def _read_again(data: Data, options: ReadOptions, modelled: Modelled | None) -> Data:
    """A trial table stays as it is, unless options ask for more, or it was edited and must be checked again."""
    if replace(options, other_units=False) == ReadOptions() and not data.is_edited:
        return data
    table = data.table.assign(**{mark: True for mark in ("simulated", "recorded_errors") if getattr(data, mark)})
    kept: dict[str, Given] = {
        "sign": options.sign or "same",
        "other_units": options.other_units or data.options.other_units,
    }
    again = read_data(table, replace(options, **kept), modelled)
    # Its files no longer repeat it under one set of options, so it names none.
    return replace(again, notes=data.notes + again.notes, step="cycle" if data.step == "cycle" else again.step)


def _load(source: list[Path] | pd.DataFrame, options: ReadOptions) -> tuple[Rows, str | None, ReadOptions]:
    """All rows, the sign that their format prescribes if it does, and the options with any that they carry."""
    parts, signs = [], set()
    tables = (
        named_tables(source, options)
        if isinstance(source, list)
        else [("DataFrame", from_frame(source, "DataFrame"), options)]
    )
    for name, cells, own in tables:
        known = openmotor_roles(cells)
        try:
            parts.append(long_rows(cells, name, own, known))
        except InputError as refusal:
            is_one_of_several = isinstance(source, list) and len(source) > 1 and not options.each_sheet
            if is_one_of_several and [each.topic for each in refusal.questions] == ["response column"]:
                refusal.questions = [replace(q, answers=[as_a_table(name), *q.answers]) for q in refusal.questions]
            raise
        if cells.attrs.get("padded") or parts[-1].origins.get("response") == STACKED:
            mark_padding(parts[-1])
        if known:
            apply_conventions(parts[-1], own)
        signs.add("opposite" if known else "same" if is_trial_table(cells) or _marked(parts[-1], "simulated") else None)
    rows = join_files(parts, options)
    options = replace(options, as_is=True) if _marked(rows, "read_as_is") else options
    return rows, signs.pop() if len(signs) == 1 else None, options


def _arrange(rows: Rows, options: ReadOptions) -> list[int]:
    """Each person's trials in order, with their schedule. Returns those whose first trials are absent."""
    numbered = "trial" in rows
    name_sessions(rows, options)
    is_selected = any(rows.has(name) and rows.find(name) == "session" for name, _, _ in map(split, options.select))
    if is_selected and "session" not in options.column and rows.column_of("session"):
        # A session that is picked out by a column stands by itself.
        del rows.origins["session"]
    identify(rows, options)
    if "response" in rows:
        values, wrong = parse(rows.frame["response"])
        # Numbers are quicker to put in order than their text, which is kept only to be quoted in a refusal.
        rows["response"] = rows.frame["response"] if wrong.any() else values
    if len(options.schedule) > 1:
        join_own_schedules(rows, options)
    try:
        number_trials(rows, options)
    except OverlapError:
        if not options.select:
            raise
        # The selection is one of several sequences, such as one session.
        count = len(rows.frame)
        rows.keep(preparation.selected(rows, options.select))
        rows.notes.append(f"Left out {count - len(rows.frame):,} rows that were not selected and share trial numbers.")
        number_trials(rows, options)
    drop_summaries(rows, options)
    if len(options.schedule) == 1:
        join_schedule(rows, load_schedule(options.schedule[0], rows, options), numbered)
    if options.blocks:
        lay_blocks(rows, options, numbered)
    drop_padding(rows)
    late = late_starters(rows)
    if options.select:
        preparation.select(rows, options)
    if options.leave_out:
        preparation.leave_out(rows, options.leave_out)
    return late


def _prepare(rows: Rows, options: ReadOptions, late: list[int]) -> None:
    """What each trial showed and recorded, as numbers in one unit, with no trial absent."""
    if options.errors and "error" not in rows:
        rows.rename("response", "error")
        rows.origins["error"] = rows.origins.pop("response")
    recorded = rows.recorded
    copy_reports(rows, options)
    preparation.read_responses(rows, recorded, options)
    (resolve_blocks if options.blocks else resolve_conditions)(rows, options)
    check_conventions(rows, options)
    check_learnable(rows)
    scale.check_codes(rows, recorded, options)
    _type_other_columns(rows, recorded)
    fill_gaps(rows, options)
    fill_late_starts(rows, late, options)
    mark_filled_trials(rows, options)
    mark_withheld(rows, options)
    scale.convert_units(rows, recorded, options)
    if options.wrap:
        preparation.wrap_angles(rows, recorded)
    if options.baseline:
        preparation.subtract_baseline(rows, recorded, options.baseline, options)


def _interpret(rows: Rows, options: ReadOptions, presumed: str | None, modelled: Modelled | None) -> Data:
    recorded, simulated = rows.recorded, _marked(rows, "simulated")
    # Our own simulations say all that happened in them, whatever their model made of it.
    is_ours = simulated and "feedback" in rows.origins and "clamp_error" in rows.origins
    sample = Sample.of(rows)
    people = weigh(sample) if is_ours else check_reading(rows, sample, options, modelled)
    if not is_ours:
        check_designs(rows, options)
    if not options.other_units and is_at_issue("scale"):
        scale.check_scale(rows, people, simulated, options)
    if not is_ours and is_at_issue(UNMARKED_CLAMPS):
        check_overshoot(rows, sample, options)
    if not is_ours and is_at_issue("offsets"):
        check_offsets(rows, sample, options, modelled)
    sign = options.sign or ("same" if _marked(rows, "sign_settled") else decide_sign(rows, people, presumed))
    if options.sign and not is_ours and not _marked(rows, "sign_settled"):
        check_sign(rows, people, options)
    negative = directions(rows) < 0 if not is_ours and any(copy_of(role) in rows for role in REPORTS) else None
    apply_sign(rows, sign)
    if is_at_issue():
        note_sign(rows, sample, people, sign)
    in_models = list(modelled(rows.frame[rows[PERSON] == rows[PERSON][0]])) if modelled else []
    take_reports(rows, options, negative, in_models)
    take_aiming(rows, options, not is_ours)
    columns = account(rows, options, in_models)
    if recorded == "error":
        rows.frame["response"] = rows["perturbation"] - rows.frame.pop("error").to_numpy()
        rows.frame["recorded_errors"] = True
        rows.notes.append("The file holds errors, so the response is the perturbation minus the error.")
    renumbering = Renumbering(rows.trials_in_file(), rows["trial"], rows.is_closed_up) if IN_FILE in rows else None
    if options.cycle:
        rows["response"] = preparation.without_outliers(rows, "response", rows["response"], options)
        average_cycles(rows, options.cycle)
    cycles = bool(options.cycle) or _marked(rows, "averaged_cycles") or key(rows.spelling("trial")).startswith("cycle")
    if cycles:
        rows.frame["averaged_cycles"] = True
        rows.notes.append("Each row is a cycle of trials, so rates are per cycle.")
    if (options.sign or options.cycle or recorded == "error") and is_at_issue() and not _shows_its_sign(rows):
        rows.frame["sign_settled"] = True
    if rows.overruled:
        rows.frame["read_as_is"] = True
    return Data(
        _table(rows),
        tuple(dict.fromkeys([*columns, *rows.notes])),
        options=ReadOptions.from_keywords(vars(options) | {"sign": sign}),
        recorded_errors=_marked(rows, "recorded_errors"),
        simulated=simulated,
        step="cycle" if cycles else "trial",
        set_aside=rows.set_aside,
        renumbering=renumbering,
        named_unit=unit_in(rows.column_of(recorded))
        or unit_in(rows.column_of("perturbation")) * (not options.perturbation_scale),
    )


def _marked(rows: Rows, mark: str) -> bool:
    if mark not in rows:
        return False
    marked = truth(rows.frame[mark])[0]
    if mark in ("recorded_errors", "averaged_cycles") and marked.any() and not marked.all():
        raise InputError(
            f"'{mark}' is true in {rows.place(marked.argmax())} but not in {rows.place(marked.argmin())}. "
            "Such tables cannot be analysed as one. Read them apart, or convert them alike."
        )
    return bool(marked.all() if mark in ("sign_settled", "read_as_is") else marked.any())


def _shows_its_sign(rows: Rows) -> bool:
    """Whether reading the finished table would leave its sign alone."""
    try:
        return decide_sign(rows, weigh(Sample.of(rows)), "same") == "same"
    except InputError:
        return False


def _type_other_columns(rows: Rows, recorded: str) -> None:
    for name in [name for name in rows.columns if name not in (*REQUIRED_COLUMNS, recorded, "break_before")]:
        if name in ("group", "phase", "hand", "context"):
            codes, names = distinct(rows.frame[name])
            _check_spelling(rows, name, names)
            blanks = () if name == "group" else ("na", "nan")
            rows.frame[name] = spelled(codes, ["" if text.casefold() in blanks else text for text in names])
        else:
            rows.frame[name] = natural(rows.frame[name])


def _check_spelling(rows: Rows, column: str, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(name) > 2 and seen.setdefault(plain, name) != name:
            raise InputError(
                f"{rows.source}: '{rows.spelling(column)}' holds both '{seen[plain]}' and '{name}'. "
                "Spell them alike if they are the same, and rename one if not."
            )


def _table(rows: Rows) -> pd.DataFrame:
    frame = rows.frame
    frame["participant"] = spelled(rows[PERSON], rows.people)
    frame["feedback"] = spelled(frame["feedback"].cat.codes.to_numpy(), list(frame["feedback"].cat.categories))
    optional = [name for name in DESCRIBING_COLUMNS if name in rows and frame[name].notna().any()]
    others = [name for name in rows.columns if name not in (*REQUIRED_COLUMNS, *DESCRIBING_COLUMNS)]
    for name in [name for name in (*optional, *others) if frame[name].dtype.kind == "f" or frame[name].dtype == object]:
        frame[name] = natural(frame[name])
    return gathered(frame[[*REQUIRED_COLUMNS, *optional, *others]])
