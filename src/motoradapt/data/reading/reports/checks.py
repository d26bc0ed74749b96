"""Whether a report is in the hand's frame, sign and units, and whether a number in it stands for a blank."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, short
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.tools import condition_on
from motoradapt.data.reading.cells import distinct, label, parse
from motoradapt.data.reading.checks.directions import could_be_angles, quarter_turns
from motoradapt.data.reading.checks.evidence import CLEAR
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.reports.roles import which_report
from motoradapt.data.reading.rows import FILE, PERSON, Rows
from motoradapt.data.trial_table import has_feedback

_CODES = (99, 999, 9999, 99999)
_BEYOND = 0.75
"""A report lies between the target and the hand, or near them: within this share of all that there is to learn."""
_MOST_BEYOND = 0.1
_MAJORITY = 3
_MOST_COLUMNS, _MOST_TARGETS, _MOST_ROWS = 100, 72, 20_000


def hand_of(rows: Rows) -> Floats:
    return np.asarray(rows["perturbation"] - rows["error"] if "error" in rows else rows["response"], float)


def reach_of(rows: Rows) -> float:
    """How far there is to learn."""
    shown = np.abs(rows["perturbation"][has_feedback(rows.frame)])
    return float(max(np.nanquantile(np.abs(hand_of(rows)), 0.9), np.quantile(shown, 0.9) if len(shown) else 0))


def clearly_above(values: Floats, least: float) -> bool:
    values = values[~np.isnan(values)]
    return len(values) > 2 and bool(values.mean() - CLEAR * values.std(ddof=1) / np.sqrt(len(values)) > least)


@dataclass(frozen=True)
class Report:
    """`written` are the column's numbers, and `values` what the options make of them."""

    rows: Rows
    role: str
    column: str
    written: Floats
    values: Floats
    options: ReadOptions

    @cached_property
    def hand(self) -> Floats:
        return hand_of(self.rows)

    @cached_property
    def reach(self) -> float:
        return reach_of(self.rows)

    @cached_property
    def paired(self) -> Ints:
        """The rows that have both a report and a response."""
        return np.flatnonzero(~np.isnan(self.values + self.hand))

    @cached_property
    def neighbours(self) -> tuple[Ints, Ints]:
        """Each of those and the next of the same person."""
        follows = ~run_starts(self.rows[PERSON][self.paired])[1:]
        return self.paired[:-1][follows], self.paired[1:][follows]

    @property
    def start(self) -> str:
        return f"{self.rows.source}: '{self.rows.spelling(self.column)}'"

    def derived(self, meaning: str, formula: str, blank: str = "", **more: bool) -> Answer:
        """`§` stands for the column."""
        name = self.role if self.column == self.role else as_name(self.rows.spelling(self.column))
        return Answer(meaning, {"derive": [f"{self.role}={formula.replace('§', name)}"], **more}, blank)

    def question(self, topic: str, text: str, *answers: Answer) -> Question:
        return Question(f"{self.role} {topic}", text, answers)

    def beyond(self, values: Floats, rows: Ints) -> Bools:
        """Which of these rows' values are too far out for a report of either sign."""
        return np.asarray(
            np.abs(values) - np.nan_to_num(np.abs(self.hand[rows]), nan=self.reach) > _BEYOND * self.reach
        )


def fault_in(report: Report, negative: Bools) -> Question | None:
    """The grossest fault. `negative` marks the people whose first perturbation was."""
    if np.isnan(report.values).all():
        return None
    gross = _coded(report) or _misplaced(report) or _copied(report) or _planned(report) or _zeros(report)
    return gross or _turned(report, negative) or _too_small(report)


def _coded(report: Report) -> Question | None:
    sizes = np.abs(report.written)
    ordinary = sizes[~np.isnan(sizes) & ~np.isin(sizes, _CODES)]
    coded = np.isin(sizes, _CODES) & (sizes > 2 * (np.quantile(ordinary, 0.9) if len(ordinary) else 0))
    # One or two reports of 99 are only wild.
    coded &= (sizes > _CODES[0]) | ((sizes == _CODES[0]).sum() > 2)
    if not coded.any():
        return None
    code, where = label(report.written[coded.argmax()]), report.rows.place(coded.argmax(), report.column)
    answer = report.derived("It stands for no report", _kept(f"§!={code}"))
    return report.question(code, f"{where}: {code} looks like a code.", answer)


def _kept(condition: str) -> str:
    return f"§ if {condition} else ''"


def _misplaced(report: Report) -> Question | None:
    rows = np.flatnonzero(~np.isnan(report.values))
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    values = report.values[rows]
    beyond = report.beyond(values, rows)
    if (np.abs(values) > 270).mean() > 0.002 and report.beyond(wrapped(values), rows).mean() < _MOST_BEYOND / 2:
        text = f"{report.start} seems to count angles from 0 to 360."
        return report.question("wrap", text, Answer("It does", {"wrap": True}))
    if unreported := _unreported(report, rows, beyond):
        return unreported
    is_far = beyond.mean() > _MOST_BEYOND
    best, least = None, _roughness(values) / 2 if not is_far else np.inf
    for answer, other in _frames(report, rows, is_far):
        fits = report.beyond(other, rows).mean() <= _MOST_BEYOND or not is_far
        if fits and len(np.unique(other.round(6))) > 2 and _roughness(other) < least:
            best, least = answer, 0.9 * _roughness(other)
    if best:
        return report.question(
            "frame", f"{report.start} seems to have another zero or unit than the responses. How is it counted?", best
        )
    if not is_far:
        return None
    text = (
        f"{report.start} lies far beyond the hand on {beyond.mean():.0%} of its trials. It must be counted from the "
        "target in the responses' units, and be blank where nothing was reported."
    )
    return report.question("frame", text, report.derived("I'll compute it so", "<expression>", "<expression>"))


def _roughness(values: Floats) -> float:
    return float(np.abs(np.diff(values)).mean()) if len(values) > 1 else 0.0


def _few_valued(report: Report, rows: Ints, most: int) -> Iterator[tuple[str, pd.Series]]:
    names = [name for name in report.rows.columns if name not in ROLES or name in ("target", "phase", "block")]
    for name in [name for name in names if name != report.column][:_MOST_COLUMNS]:
        cells = report.rows.frame[name].iloc[rows]
        if cells.nunique() <= most:
            yield name, cells


def _unreported(report: Report, rows: Ints, beyond: Bools) -> Question | None:
    """A filler becomes any number once a formula has been applied to it, but a column may say where it stands."""
    if beyond.mean() < 0.02:
        return None
    found = []
    for name, cells in _few_valued(report, rows, 12):
        codes, names = distinct(cells)
        for code, value in enumerate(names):
            inside = codes == code
            if not inside.all() and beyond[inside].mean() > 0.4 and beyond[~inside].mean() < beyond.mean() / 10:
                found.append((beyond[~inside].mean(), name, value))
    if not found:
        return None
    _, name, value = min(found)
    answer = report.derived("Nothing was reported there", _kept(f"not {condition_on(report.rows, name, value)}"))
    text = f"{report.start} lies far beyond the hand where '{report.rows.spelling(name)}' is {value or 'blank'}."
    return report.question("blanks", text, answer)


def _frames(report: Report, rows: Ints, is_far: bool) -> Iterator[tuple[Answer, Floats]]:
    """Other ways to take the column, with what they give. Few are tried where the values are plausible already."""
    values, options = report.values[rows], report.options
    in_radians = options.radians in ("response", "both")
    if options.relative_to:
        origin = report.rows.find(options.relative_to)
        back = parse(report.rows.frame[origin])[0][rows]
        restored = values + (np.degrees(back) if in_radians else back)
        yield (
            report.derived("It is counted from the target already", f"§+{as_name(report.rows.spelling(origin))}"),
            wrapped(restored),
        )
    if in_radians:
        yield from [(report.derived("It is in degrees", "radians(§)"), report.written[rows])] if is_far else []
        return
    origins = {"": np.zeros(len(rows))} if is_far else {}
    for name, cells in _few_valued(report, rows, _MOST_TARGETS):
        angles = parse(cells)[0]
        if (is_far or name == "target") and could_be_angles(angles):
            spelling = as_name(report.rows.spelling(name))
            origins |= {f"-{spelling}": -angles, f"+{spelling}": angles}
    for text, angles in origins.items():
        turn = quarter_turns(values + angles)
        formula = f"§{text}{turn:+d}" if turn else f"§{text}"
        meaning, is_relative = "It is a direction in the room", bool(options.relative_to)
        answer = (
            report.derived(meaning, formula, wrap=True) if is_relative else report.derived(meaning, f"wrap({formula})")
        )
        yield answer, wrapped(values + angles + turn)


def _copied(report: Report) -> Question | None:
    before, after = report.neighbours
    changes = np.abs((report.values - report.hand)[after] - (report.values - report.hand)[before])
    if len(after) < 10 or np.quantile(changes, 0.9) > 0.002 * report.reach:
        return None
    return which_report(report.role, f"{report.start} repeats the responses.")


def _planned(report: Report) -> Question | None:
    sizes = pd.Series(np.abs(report.written[report.paired])).groupby(report.rows["trial"][report.paired])
    shared = (sizes.size() > 1) & (sizes.max() > 0)
    if shared.sum() < 10 or (sizes.min() < sizes.max())[shared].any():
        return None
    return which_report(report.role, f"{report.start} is the same for everyone, as an instruction is.")


def _zeros(report: Report) -> Question | None:
    zero = report.written == 0
    if not zero.any():
        return None
    if report.role == "felt":
        others = pd.Series(report.written[~zero]).value_counts()
        is_code = zero.sum() > max(10, 5 * others.to_numpy().max(initial=0))
    else:
        is_code = _aims_vanish(report, zero)
    if not is_code:
        return None
    told = " If people were told not to aim there, say so with the role aiming." if report.role == "aim" else ""
    text = f"{report.start} is exactly 0 on {counted(int(zero.sum()), 'trial')}, which looks like a code.{told}"
    where = report.derived("I'll say where there was a report", _kept("<condition>"), "<condition>")
    return report.question("0", text, report.derived("It always stands for no report", _kept("§!=0")), where)


def _aims_vanish(report: Report, zero: Bools) -> bool:
    """People do aim at the target. But then the hand comes back with the aim, and not everyone's on the same trial."""
    (before, after), sizes = report.neighbours, np.abs(report.values)
    spacing = np.diff(np.unique(report.written[report.paired]))
    # A report that is out by a landmark or two shows nothing.
    large = ~zero & (sizes > max(report.reach / 4, 2.5 * np.median(spacing) if len(spacing) else 0))
    falls, rises = large[before] & zero[after], zero[before] & large[after]
    high, low = np.append(before[falls], after[rises]), np.append(after[falls], before[rises])
    drops = (report.hand[high] - report.hand[low]) * np.sign(report.hand[high]) / sizes[high]
    trial = report.rows["trial"]
    by_trial = pd.Series(zero[report.paired]).groupby(trial[report.paired])
    at_once = (by_trial.all() & (by_trial.size() >= 3)).reindex(trial[after[falls]]).sum()
    return clearly_above(0.5 - drops, 0) or bool(at_once >= max(3, by_trial.size().max() / 2))


def _correlations(first: Floats, second: Floats, person: Ints, count: int) -> tuple[Floats, Floats]:
    """Of each person's ranks, and their standard errors from zero."""
    ranks = pd.DataFrame({"x": first, "y": second}).groupby(person).rank()
    x, y = (ranks - ranks.groupby(person).transform("mean")).to_numpy().T
    xy, xx, yy, n = (np.bincount(person, terms, count) for terms in (x * y, x * x, y * y, None))
    r = xy / np.sqrt(xx * yy + 1e-300)
    return r, r * np.sqrt(n)


def _votes(report: Report) -> Ints:
    """For each person, 1 if the report clearly goes with the hand, and -1 if against it."""
    person, count, (before, after) = report.rows[PERSON], len(report.rows.people), report.neighbours
    # From trial to trial it does so even where its level does not, as the felt hand's under a clamp.
    steps = (values[after] - values[before] for values in (report.values, report.hand))
    _, z = _correlations(next(steps), next(steps), person[after], count)
    rows = report.paired[has_feedback(report.rows.frame)[report.paired]]
    r, level = _correlations(report.values[rows], report.hand[rows], person[rows], count)
    z = np.where(np.abs(z) > CLEAR, z, level * (np.abs(r) > 0.3))
    return np.asarray((z > CLEAR).astype(int) - (z < -CLEAR))


def _turned(report: Report, negative: Bools) -> Question | None:
    votes, rows = _votes(report), report.rows
    agree, differ = int((votes > 0).sum()), int((votes < 0).sum())
    if not differ:
        return None
    found = f"{report.start} goes against the hand in {counted(differ, 'participant')}, and with it in {agree}"
    first = np.flatnonzero(rows.starts())
    own, files = votes[rows[PERSON][first]], rows[FILE][first]
    suspects = np.isin(files, np.flatnonzero(np.bincount(files, own) < 0))
    for side in (negative[first], ~negative[first], suspects):
        if _is_clear(-own[side]) and _is_clear(own[~side]):
            ids = ",".join(dict.fromkeys(repr(rows.cell(row, "participant")) for row in first[side]))
            answer = report.derived("Only one of the two was flipped there", f"-§ if participant in [{ids}] else §")
            return report.question("sign", f"{found}, split by file or direction.", answer)
    if differ <= agree:
        whom = listed([rows.people[person] for person in np.flatnonzero(votes < 0)], 5)
        rows.notes.append(f"'{report.role}' goes against the hand in {counted(differ, 'participant')} ({whom}).")
        return None
    if 4 * differ < len(first):
        return None
    negated = f"-§+2*{as_name(report.options.relative_to)}" if report.options.relative_to else "-§"
    shift = [report.derived("It is the shift of the felt hand from the real one", "response+§")] * (
        report.role == "felt"
    )
    return report.question("sign", f"{found}.", *shift, report.derived("It has the other sign", negated))


def _is_clear(votes: Ints) -> bool:
    return bool((votes > 0).sum() > max(_MAJORITY * (votes < 0).sum(), len(votes) / 2))


def _too_small(report: Report) -> Question | None:
    written = report.written[~np.isnan(report.values)]
    size = float(np.nanquantile(np.abs(report.values), 0.95))
    if report.reach < 5 or size > report.reach / 4 or report.options.relative_to or report.options.radians:
        return None
    found = f"{report.start} reaches only {short(size)}, where the hand reaches {short(report.reach)}."
    if (written == written.round()).all() and (_votes(report) > 0).any():
        usual = report.derived("It numbers landmarks that are 5.625° apart", "5.625*§")
        return report.question("unit", found, usual, report.derived("I'll give their spacing", "<size>*§", "<size>"))
    if 0 < size < np.pi / 2 and np.degrees(size) < 2 * report.reach:
        return report.question("unit", found, report.derived("It is in radians", "degrees(§)"))
    return None
