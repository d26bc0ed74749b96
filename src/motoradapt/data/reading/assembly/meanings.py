"""The one question about what happened on some trials, with an answer for each thing that could have."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError, ask
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.tools import condition_on, reversal
from motoradapt.data.reading.cells import distinct, is_empty, numbers_in, parse
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import EXPRESSION, Rows

_MOST_WORDS = 6
SOME_DARK = Answer(
    "Only some were dark, and I'll say which", {"no_feedback_when": ["<column=value>"]}, "<column=value>"
)
SOME_CLAMPS = Answer("Only some were clamps, and I'll say which", {"clamp_when": ["<column=value>"]}, "<column=value>")
_MIXED = Answer("They were not all alike, and I'll state the blocks", {"blocks": ("<blocks>",)}, "<blocks>")


@dataclass(frozen=True)
class Mark:
    """One value of a column, which is empty for blank cells, and the rows that have it."""

    rows: Rows
    column: str
    value: str
    marked: Bools

    @classmethod
    def of(cls, rows: Rows, column: str, value: str) -> "Mark":
        if not value:
            return cls(rows, column, "", is_empty(rows.frame[column]))
        codes, names = distinct(rows.frame[column])
        return cls(rows, column, value, codes == names.index(value))

    @property
    def condition(self) -> str:
        return f"{self.rows.typed(self.column)}={self.value}"

    @property
    def topic(self) -> str:
        """To accept it is to say that these trials were normal."""
        return normal_where(self.rows, self.column, self.value)

    @property
    def where(self) -> str:
        return f"where '{self.rows.spelling(self.column)}' is {repr(self.value) if self.value else 'blank'}"

    @property
    def trials(self) -> str:
        return f"the {counted(int(self.marked.sum()), 'trial')} {self.where}"

    def question(self, seen: str, options: ReadOptions, further: Iterable[Answer] = ()) -> Question:
        answers = [*self.meanings(options), SOME_DARK, SOME_CLAMPS, *[_MIXED] * (not options.blocks), *further]
        return Question(self.topic, f"{seen} What happened on the trials {self.where}?", answers)

    def meanings(self, options: ReadOptions) -> Iterator[Answer]:
        rows, clamp = self.rows, {"clamp_when": [self.condition]}
        is_perturbed = "perturbation" in rows and (np.abs(parse(rows.frame["perturbation"])[0][self.marked]) > 0).any()
        is_blank = self.column == "perturbation" and not self.value and rows.recorded in rows
        if is_blank and np.isnan(parse(rows.frame[rows.recorded])[0][self.marked]).all():
            no_trials = {"drop_when": [condition_on(rows, self.column, self.value)]}
            yield Answer("Those rows are no trials, but instructions or the like", no_trials)
        yield Answer("Nothing was shown", {"no_feedback_when": [self.condition]})
        if lacks_clamp_errors(rows, options):
            yield Answer("The error was clamped at 0, as in a force channel", clamp)
            if is_perturbed and self.column != "perturbation":
                yield Answer(f"The error was clamped at '{rows.spelling('perturbation')}'", clamp | at_size(rows))
            if self.value and self.column not in rows.origins and (sizes := sizes_in(rows, self.column)):
                conditions = [f"{rows.typed(self.column)}={size}" for size in sizes]
                own = {"clamp_when": conditions, "column": {"clamp_error": rows.typed(self.column)}}
                yield Answer(f"'{rows.spelling(self.column)}' is the error of a clamp, wherever it is not 0", own)
            yield Answer("The error was clamped at another size", clamp | {"clamp_size": "<error>"}, "<error>")
        else:
            yield Answer("The error was clamped", clamp)
        if is_perturbed or self.column == "perturbation":
            yield Answer("Feedback was normal, with no perturbation", {"zero_when": [self.condition]})

    def reversed(self) -> Answer:
        turned = reversal(self.rows, "perturbation", self.column, self.value)
        return Answer("The perturbation was reversed", {"derive": [turned]})

    def aim_withheld(self) -> Answer:
        aimed = f"aiming=not {condition_on(self.rows, self.column, self.value)}"
        return Answer(f"People were told not to aim {self.where}", {"derive": [aimed]})

    def not_modelled(self, what: str, *further: Answer) -> Question:
        """About trials that no model describes."""
        rows, last = self.rows, self.rows.trials_in_file()[self.marked].min() - 1
        answers = [rows.leave_out(self.marked, "Leave out {}, who had them")] if "participant" in rows else []
        answers.append(Answer("Leave out all trials from the first of them on", {"select": [f"trial=:{last:.0f}"]}))
        if self.value:
            answers.append(Answer("Nothing is learned from them", {"no_feedback_when": [self.condition]}))
        text = f"{rows.place(self.marked.argmax(), self.column)}: these models do not describe {what}."
        return Question(f"{self.condition} not modelled", f"{text} What is to be done with them?", [*answers, *further])


def perturbations(rows: Rows, spared: Bools, options: ReadOptions) -> Floats:
    """The column's numbers. A word among them stands for a kind of trial, and words alone stand for sizes."""
    values, words = parse(rows.frame["perturbation"])
    if not (words & ~spared).any():
        return values
    if "," in (cell := rows.cell(row := (words & ~spared).argmax(), "perturbation")):
        return rows.numbers("perturbation", spared)
    seen = f"{rows.place(row, 'perturbation')}: '{cell[:40]}' is not a number."
    if np.isfinite(values).any():
        raise InputError(questions=[Mark.of(rows, "perturbation", cell).question(seen, options)])
    tests = {word: condition_on(rows, "perturbation", word) for word in distinct(rows.frame["perturbation"])[1] if word}
    answers = [
        Answer(f"Only '{word}' was perturbed", {"derive": [f"perturbation=<size>*({test})"]}, "<size>")
        for word, test in tests.items()
    ]
    raise ask("perturbation in words", f"{seen} Which trials were perturbed?", answers[:_MOST_WORDS])


def normal_where(rows: Rows, column: str, value: str) -> str:
    return f"normal where {rows.typed(column)}={value}"


def otherwise_normal(rows: Rows, column: str) -> str:
    """The topic that settles all of a column's remaining values at once."""
    return f"rest of {rows.typed(column)} normal"


def lacks_clamp_errors(rows: Rows, options: ReadOptions) -> bool:
    return rows.is_vacant("clamp_error") and options.clamp_size is None


def at_size(rows: Rows) -> dict[str, object]:
    """The options by which clamp trials show the perturbation as their error."""
    if rows.origins.get("perturbation") == EXPRESSION:
        return {"derive": [f"clamp_error={as_name(rows.spelling('perturbation'))}"]}
    return {"column": {"clamp_error": rows.typed("perturbation")}}


def sizes_in(rows: Rows, column: str) -> list[str]:
    """A column's values besides 0, if it has that too and they are larger than codes would be."""
    names = distinct(rows.frame[column])[1]
    sizes = np.abs(np.nan_to_num(numbers_in(names)))
    is_sizes = sizes.min() == 0 and sizes.max() > len(names)
    return [name for name, size in zip(names, sizes, strict=True) if size and is_sizes]
