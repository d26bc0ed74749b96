"""Blocks that the user states: laid over each person's trials, and checked against what the files say of those."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.paradigms.words import ROUNDING, Line, read_lines
from motoradapt.data.reading.assembly.conditions import resolve_conditions
from motoradapt.data.reading.assembly.gaps import STATE_BLOCKS, add_absent, gap_lengths
from motoradapt.data.reading.assembly.kinds import CLAMP, NONE, NORMAL, kinds_of_trial
from motoradapt.data.reading.assembly.meanings import perturbations
from motoradapt.data.reading.assembly.preparation import within_half_a_turn
from motoradapt.data.reading.cells import distinct, key, spelled
from motoradapt.data.reading.names import CLAMP_FLAGS, CURSOR_FLAGS, NO_CURSOR_FLAGS
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import LINE, PERSON, THE_BLOCKS, Rows, split
from motoradapt.data.trial_table import FEEDBACK_KINDS, drive_of, follows_break

_KIND, _SIZE, _BREAK, _DOUBT = " stated kind", " stated size", " stated break", " stated doubt"
_WORDS = ("at {:g}", "clamped at {:g}", "dark")
_DOUBTS = {
    "blocks too long": ("nobody has the last of them", "The blocks are right, and the last trials have no rows"),
    "fewer trials": ("no numbers say which are absent", "Those with fewer trials stopped early"),
    "uneven sessions": ("numbers start again at other trials than for others", "The blocks run on through them"),
}
_CORRECT = replace(STATE_BLOCKS, text="The blocks are mistyped, or differ between people, so I'll state them again")


def lay_blocks(rows: Rows, options: ReadOptions, numbered: bool) -> None:
    """Give each row its place in the blocks. Refusals wait for `resolve_blocks`, since people may yet be left out."""
    lines = read_lines(options.blocks)
    which, starts = _lines_of(rows, lines)
    lengths = np.array([*(line.paradigm.most_trials for line in lines), 0])
    first = np.flatnonzero(starts)
    origins = _origins(rows, first, lengths[which[first]])
    absent, opens = gap_lengths(rows), rows.starts()[first]
    absent[first[opens]] = (rows["trial"][first] - origins)[opens]
    run = np.repeat(np.cumsum(starts) - 1, absent + 1)
    if add_absent(rows, absent, ("session", "block", "phase")).any():
        rows.notes.append(f"The blocks fill in {counted(int(absent.sum()), 'trial')} without a row or a response.")
    run -= rows["trial"] < origins[run]  # the end of the session before
    which, step = which[first][run], rows["trial"] - origins[run]
    plan = pd.concat([*map(_plan, lines), pd.DataFrame({_KIND: [-1], _SIZE: np.nan, _BREAK: False})], ignore_index=True)
    planned = np.where(step < lengths[which], (np.cumsum(lengths) - lengths)[which] + step, -1)
    for name in (_KIND, _SIZE, _BREAK):
        rows[name] = plan[name].to_numpy()[planned]
    rows[_DOUBT] = _doubts(rows, which, planned, lengths[which] - step - 1, run, numbered)
    if any(block.phase for line in lines for block in line.paradigm.blocks):
        _name_phases(rows, plan, planned)
    for role, kind in (("perturbation", NORMAL), ("clamp_error", CLAMP)):
        if role not in rows:
            rows[role], rows.origins[role] = np.where(rows[_KIND] == kind, rows[_SIZE], 0.0), THE_BLOCKS


def _plan(line: Line) -> pd.DataFrame:
    trials, blocks = line.paradigm.schedule(), line.paradigm.blocks
    is_named = np.repeat([bool(block.phase) for block in blocks], [block.trials for block in blocks])
    stated = {
        _KIND: trials["feedback"].map(FEEDBACK_KINDS.index),
        _SIZE: drive_of(trials),
        _BREAK: follows_break(trials),
    }
    return pd.DataFrame({**stated, "phase": trials["phase"], "is_named": is_named})


def _lines_of(rows: Rows, lines: list[Line]) -> tuple[Ints, Bools]:
    """Each row's line or -1, and the rows at which a line begins. Of two that fit, the one with more columns holds."""
    which, depth = np.full(len(rows.frame), -1), np.full(len(rows.frame), -1)
    part = np.zeros(len(rows.frame), np.int64)
    for index, line in sorted(enumerate(lines), key=lambda each: len(each[1].whose)):
        fits, own = np.ones(len(which), bool), np.zeros_like(part)
        for name, values in line.whose.items():
            fits &= rows.matching([f"{name}={value}" for value in values], "--blocks")
            codes, names = distinct(rows.frame[rows.find(name)])
            own = own * len(names) + codes
        if not fits.any():
            raise InputError(f"No row of {rows.source} has the {listed(line.whose)} of line {index + 1} of the blocks.")
        if (twice := fits & (depth == len(line.whose))).any():
            raise InputError(
                f"Two lines of blocks are for {rows.trial(twice.argmax())}. Join them with a comma, or begin each "
                "with whose it is, as in 'group=old: 40 at 0, 100 at 30' or 'session=2: 100 at 30'."
            )
        which[fits], depth[fits], part[fits] = index, len(line.whose), own[fits]
    starts = run_starts(rows[PERSON], which, part)
    again = pd.DataFrame({"person": rows[PERSON], "line": which, "part": part})[starts & (which >= 0)].duplicated()
    if again.any():
        raise InputError(
            f"A line of blocks would begin a second time at {rows.trial(again[again].index[0])}. A line is for "
            "trials that follow each other, such as those of a group or a session."
        )
    return which, starts


def _origins(rows: Rows, first: Ints, lengths: Ints) -> Ints:
    """The number of the first stated trial in each run of rows. It is before the first row if that shows a gap."""
    trial, own, opens = rows["trial"], rows.trials_in_file(), rows.starts()[first]
    origins, ends = trial[first], trial[np.roll(first, -1) - 1]
    # Files count from 0 or 1, or from wherever those begin who have every trial.
    is_whole = ends - origins + 1 == lengths
    usual = min(origins[is_whole & opens].min() if (is_whole & opens).any() else 1, trial.min())
    for i in np.flatnonzero(~is_whole & (lengths > 0)):
        row = first[i]
        if opens[i]:
            origins[i] = 1 if origins[i] == 1 and not (is_whole & (origins == 0)).any() else usual
        else:
            restarts = own[row] <= own[row - 1]
            expected = trial[row] - own[row] + min(own.min(), 1) if restarts else origins[i - 1] + lengths[i - 1]
            origins[i] = np.clip(expected, ends[i - 1] + 1, origins[i])
    return np.asarray(origins)


def _doubts(rows: Rows, which: Ints, planned: Ints, left: Ints, run: Ints, numbered: bool) -> Ints:
    """For each row, the place in `_DOUBTS` of a reason why it may be out of step with the blocks, or -1."""
    least_left = pd.Series(left).groupby(which).transform("min").to_numpy()
    is_short = left[np.roll(run_starts(run), -1)][run] > 0
    # A file's own perturbations show whether it is in step.
    is_unsure = is_short & ("perturbation" not in rows)
    shift = pd.Series(rows["trial"] - rows.trials_in_file())
    shifts = (shift - shift.groupby(run).transform("first")).groupby(planned).transform("nunique")
    is_uneven = is_unsure & (not rows.is_closed_up) & (shifts.to_numpy() > 1)
    return np.select([least_left > 0, is_unsure & (not numbered), is_uneven], [0, 1, 2], -1)


def _name_phases(rows: Rows, plan: pd.DataFrame, planned: Ints) -> None:
    """A block without a name keeps the file's own phase, if there is one."""
    codes, names = distinct(plan["phase"])
    codes = codes[planned]
    if "phase" in rows:
        own, more = distinct(rows.frame["phase"])
        codes, names = np.where(plan["is_named"].eq(True).to_numpy()[planned], codes, own + len(names)), names + more
    rows.frame["phase"], rows.origins["phase"] = spelled(codes, names), THE_BLOCKS


def resolve_blocks(rows: Rows, options: ReadOptions) -> None:
    """In place of `resolve_conditions`. Options may still mark single trials, such as probes within a block."""
    is_real, kind = rows[LINE] != 0, rows[_KIND].copy()
    clamp = rows.matching(options.clamp_when, "--clamp-when") & is_real
    dark = rows.matching(options.no_feedback_when, "--no-feedback-when") & is_real
    zero = rows.matching(options.zero_when, "--zero-when") & is_real
    is_probe = (clamp & (kind == NORMAL)) | (dark & (kind != NONE))
    kind[clamp & (kind == NORMAL)], kind[dark] = CLAMP, NONE
    _check_kinds(rows, clamp | dark, options)
    sizes, errors = _sizes(rows, kind, is_probe, zero, options)
    _check_covered(rows, options)
    # A value that only marks a kind of trial, such as 999, is a code and no size.
    is_code = np.abs(sizes) > np.abs(np.where(kind == NORMAL, sizes, errors)).max()
    for flag, conditions in (("--clamp-when", options.clamp_when), ("--no-feedback-when", options.no_feedback_when)):
        codes = [each for each in conditions if rows.find(split(each)[0]) == "perturbation"]
        is_code |= rows.matching(codes, flag) & is_real
    sizes[is_code & (errors == 0)] = 0.0
    rests = rows[_BREAK]
    rows.frame = rows.frame.drop(columns=[_KIND, _SIZE, _BREAK, _DOUBT])
    rows["perturbation"], rows["clamp_error"] = sizes, errors
    rows.frame["feedback"], rows.origins["feedback"] = spelled(kind, list(FEEDBACK_KINDS)), THE_BLOCKS
    resolve_conditions(rows, replace(options, clamp_when=(), no_feedback_when=(), zero_when=(), clamp_size=None))
    if rests.any():
        rows["break_before"] = follows_break(rows.frame) | rests


def _check_covered(rows: Rows, options: ReadOptions) -> None:
    def tally(row: int | np.integer) -> str:
        return f"{rows.person(row)} has {counted(int((rows[PERSON] == rows[PERSON][row]).sum()), 'trial')}"

    stated = listed((f"{line.paradigm.most_trials:,}" for line in read_lines(options.blocks)), 6)
    count = f"The blocks have {stated} trials" + (", and count those before they are averaged" if options.cycle else "")
    if (beyond := rows[_KIND] < 0).any():
        row = beyond.argmax()
        text = f"{rows.source}: no block is stated for {rows.trial(row)}. {count}, and {tally(row)}. What was run?"
        raise ask("blocks too short", text, [_CORRECT, *_leave_out(rows, beyond)])
    for code, (topic, (reason, innocent)) in enumerate(_DOUBTS.items()):
        if (unsure := rows[_DOUBT] == code).any():
            text = f"{rows.source}: {tally(unsure.argmax())}. {count}, and {reason}. Are they in step?"
            rows.ask(Question(topic, text, [_CORRECT, *_leave_out(rows, unsure)]), options, innocent)


def _leave_out(rows: Rows, wrong: Bools) -> list[Answer]:
    return [rows.leave_out(wrong)] if 2 * len(np.unique(rows[PERSON][wrong])) <= rows.starts().sum() else []


def _mismatch(rows: Rows, wrong: Bools, topic: str, found: str, answers: list[Answer]) -> InputError:
    row = wrong.argmax()
    text = (
        f"{rows.place(row)}: {rows.trial(row)} is {_WORDS[rows[_KIND][row]].format(rows[_SIZE][row])} in the blocks, "
        f"but {found} in the file. They differ in {counted(int(wrong.sum()), 'trial')} of "
        f"{counted(len(np.unique(rows[PERSON][wrong])), 'participant')}. Which is right?"
    )
    return ask(topic, text, [_CORRECT, *answers, *_leave_out(rows, wrong)])


def _check_kinds(rows: Rows, is_marked: Bools, options: ReadOptions) -> None:
    """Columns whose meaning is certain must agree with the blocks, on each kind of trial that they mark at all."""
    flags = ("feedback", *CLAMP_FLAGS, *CURSOR_FLAGS, *NO_CURSOR_FLAGS)
    columns = [name for name in rows.columns if key(name) in flags]
    if not columns:
        return
    compared = (rows[LINE] != 0) & (rows[_KIND] >= 0)
    alone = replace(rows, frame=rows.frame[compared].reset_index(drop=True).drop(columns="clamp_error"), notes=[])
    stated, own = rows[_KIND], rows[_KIND].copy()
    try:
        own[compared] = kinds_of_trial(alone, replace(options, as_is=True))
    except InputError:
        return  # they are in the lab's own words, which the blocks are there to explain
    compared &= ~is_marked
    missed = (own == NORMAL) & np.isin(stated, own[compared])
    wrong = compared & (own != stated) & (missed | (stated == NORMAL) | ((own == NONE) & (rows[_SIZE] != 0)))
    if wrong.any():
        row, answers = wrong.argmax(), []
        option = "clamp_when" if own[row] == CLAMP else "no_feedback_when"
        for name in filter(rows.varies, columns if stated[row] == NORMAL else []):
            marks = {option: [f"{rows.typed(name)}={rows.cell(row, name)}"]}
            answers.append(Answer(f"Both: '{rows.spelling(name)}' marks further such trials within the blocks", marks))
        ignored = [*map(rows.typed, columns)]
        answers.append(Answer(f"The blocks, whatever is in {listed(ignored)}", {"ignore": ignored}))
        raise _mismatch(rows, wrong, "kinds differ from blocks", ("normal", "clamped", "dark")[own[row]], answers)


def _sizes(rows: Rows, kind: Ints, is_probe: Bools, zero: Bools, options: ReadOptions) -> tuple[Floats, Floats]:
    """The perturbation and the clamp's error. The file's own stand, and the blocks give the rest in its direction."""
    stated, normal, clamp, none = rows[_SIZE], kind == NORMAL, kind == CLAMP, np.full(len(kind), np.nan)
    has_sizes, has_errors = (rows.origins.get(role) != THE_BLOCKS for role in ("perturbation", "clamp_error"))
    sizes = np.where(zero, 0.0, perturbations(rows, ~normal | zero, options)) if has_sizes else none
    errors = rows.numbers("clamp_error", spared=~clamp) if has_errors else none
    errors = errors if options.clamp_size is None else np.full(len(kind), options.clamp_size)
    shown = np.where(normal, sizes, np.where(clamp & ~is_probe, errors, np.nan))
    if not has_errors and options.clamp_size is None:
        shown = np.where(_shows_clamps(rows, sizes, clamp & ~is_probe & (stated != 0)), sizes, shown)
    factor, wrong = min((_compared(rows, shown, unit, options) for unit in _units(options)), key=lambda x: x[1].sum())
    if has_sizes:
        # A blank may be a clamp that the blocks lack, unless the row is empty or the file never writes a 0.
        blank = normal & np.isnan(sizes) & ~np.isnan(rows[rows.recorded])
        wrong |= blank & ((stated != 0) | (sizes[normal & ~zero] == 0).any())
    if wrong.any():
        raise _other_size(rows, wrong, shown, "clamp_error" if clamp[wrong.argmax()] and has_errors else "perturbation")
    if has_sizes or has_errors:
        turned = len(np.unique(rows[PERSON][factor < 0]))
        rows.notes.append(f"The file agrees with the blocks{f', with the opposite sign in {turned:,}' * bool(turned)}.")
    sizes = np.where(np.isnan(sizes), np.where((rows[_KIND] == NORMAL) & ~zero, stated * factor, 0.0), sizes)
    errors = np.where(np.isnan(errors), np.where(is_probe, 0.0, stated * factor), errors)
    return sizes + 0.0, np.where(clamp, errors, 0.0) + 0.0


def _shows_clamps(rows: Rows, sizes: Floats, clamped: Bools) -> Bools:
    """The clamps whose error is in the perturbation's column, as in those people for whom it could be nothing else."""
    is_used = clamped & (np.nan_to_num(sizes) != 0)
    is_alike = is_used & np.isclose(np.abs(sizes), np.abs(rows[_SIZE]), rtol=ROUNDING)
    is_rotated = _in_person(rows, (rows[_KIND] == NORMAL) & (rows[_SIZE] != 0)) > 0
    return np.asarray(clamped & (_in_person(rows, np.where(is_rotated, is_alike, is_used)) > 0))


def _in_person(rows: Rows, values: Floats | Bools) -> Floats:
    return np.asarray(np.bincount(rows[PERSON], values)[rows[PERSON]], float)


def _units(options: ReadOptions) -> list[float]:
    """Blocks may be in the file's unit, or in that of the table, in which they are printed."""
    scale = (options.perturbation_scale or 1.0) * (180 / np.pi if options.radians in ("perturbation", "both") else 1)
    return list(dict.fromkeys([1.0, scale]))


def _compared(rows: Rows, shown: Floats, unit: float, options: ReadOptions) -> tuple[Floats, Bools]:
    """What turns each person's blocks into their file's terms, and the rows that differ even so."""
    stated, shown = rows[_SIZE], shown * unit
    turn = within_half_a_turn if options.wrap else np.asarray
    sign = np.sign(_in_person(rows, np.nan_to_num(turn(shown) * turn(stated))))
    sign[sign == 0] = -1 if sign.min() < 0 and sign.max() == 0 else 1
    # Printed numbers are rounded too.
    wrong = np.abs(turn(shown - sign * stated)) > 1.01 * ROUNDING * np.abs(np.nan_to_num(stated)).max()
    return sign / unit, wrong


def _other_size(rows: Rows, wrong: Bools, shown: Floats, role: str) -> InputError:
    size, blanks = shown[wrong.argmax()], [f"{rows.typed(role)}="]
    answers = [Answer(f"The blocks, whatever is in '{rows.spelling(role)}'", {"column": {role: ""}})]
    if np.isnan(size):
        answers[:0] = [
            Answer("Both: blanks are clamps within the blocks", {"clamp_when": blanks}),
            Answer("Both: blanks are dark trials within the blocks", {"no_feedback_when": blanks}),
        ]
    found = "blank" if np.isnan(size) else f"{size:g}"
    return _mismatch(rows, wrong, f"{'blanks' if np.isnan(size) else role} against blocks", found, answers)
