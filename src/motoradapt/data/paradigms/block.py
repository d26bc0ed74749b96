"""One block of trials: its fields, their checks, and its rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeGuard

import numpy as np

from motoradapt.base.errors import InputError
from motoradapt.data.trial_table import FEEDBACK_KINDS

MOST_TRIALS = 100_000
_SIZES = ("perturbation", "clamp_error", "target")
_OWN_COLUMNS = ("perturbation", "feedback", "clamp_error", "target", "hand", "context")
_RESERVED = (*_OWN_COLUMNS, "participant", "trial", "response", "error", "phase", "break_before", "simulated")


@dataclass(frozen=True)
class Block:
    """A run of trials. docs/paradigms.md describes each field.

    Lists go in step, an entry per trial, and start again when they run out: `context=["A", "B"]` with
    `perturbation=[30, -30]` alternates two tasks. With `until="zero"`, `trials` is the most that may run.
    """

    trials: int
    perturbation: float | Sequence[float] = 0
    _: KW_ONLY
    phase: str | None = None
    feedback: str | Sequence[str] = "normal"
    clamp_error: float | Sequence[float] = 0
    target: float | Sequence[float] | None = None
    hand: str | Sequence[str] | None = None
    context: str | float | Sequence[str | float] | None = None
    columns: Mapping[str, str | float | Sequence[str | float]] = field(default_factory=dict)
    hold: int = 1
    shuffle: bool = False
    ramp_from: float | None = None
    ramp_power: float = 1
    probes: float = 0
    probe_feedback: str = "clamp"
    probe_target: float | Sequence[float] | None = None
    probe_perturbation: float | None = None
    returns: bool = False
    break_before: bool = False
    until: str | None = None

    def __post_init__(self) -> None:
        for name, (is_valid, form) in _RULES.items():
            value = getattr(self, name)
            if isinstance(value, list | range | np.ndarray):
                object.__setattr__(self, name, value := tuple(np.array(value, dtype=object).tolist()))
            if not (value is self.__dataclass_fields__[name].default or is_valid(value)):
                shown = list(value) if isinstance(value, tuple) else value
                is_quoted = isinstance(value, str) and re.fullmatch(r"[-+\d.]+|true|false", value)
                hint = " Leave out the quotes." if is_quoted else ""
                raise InputError(f"'{name}' must be {form}, not {shown!r:.80}.{hint}")
        for name, value in self.columns.items():
            if name in _RESERVED:
                raise InputError(f"'columns' may not hold '{name}', which the trial table uses. Choose another name.")
            if not _one_or_several(lambda item: _is_label(item) or isinstance(item, bool))(value):
                raise InputError(f"'columns.{name}' must be a number, a name or a list of them, not {value!r:.80}.")
        self._check_together()

    def _check_together(self) -> None:
        lists = {name: len(values) for name, values in self.settings.items() if len(values) > 1}
        if len(set(lists.values())) > 1:
            sizes = " and ".join(f"'{name}' has {size}" for name, size in lists.items())
            raise InputError(f"Lists go in step, so they need the same number of entries, but {sizes}.")
        for name, size in lists.items():
            if (size - 1) * self.hold >= self.trials - self._n_probes:
                raise InputError(f"'{name}' has {size} entries, and some would never be used. Raise 'trials'.")
        clamps = "clamp" in self.settings["feedback"]
        if self.feedback == "clamp" and any(self.settings["perturbation"]) and not any(self.settings["clamp_error"]):
            raise InputError(
                "'perturbation' teaches nothing in a clamp. For a visual clamp give 'clamp_error' instead, and for a "
                "force channel leave it out."
            )
        needs = {
            "clamp_error": (clamps or not any(self.settings["clamp_error"]), "feedback = 'clamp'"),
            "hold": (lists, "a field that is a list"),
            "shuffle": (lists, "a field that is a list"),
            "ramp_power": (self.ramp_from is not None, "'ramp_from'"),
            "ramp_from": (not clamps and self.until is None, "a block that is not clamped and has no 'until'"),
            "probe_feedback": (self.probes, "'probes', the share of trials that are probes"),
            "probe_target": (self.probes and self.target is not None, "both 'probes' and 'target'"),
            "probe_perturbation": (self.probes, "'probes', the share of trials that are probes"),
            "probes": (self._n_probes, f"more than {self.trials} trials, or a larger share, to give any probe"),
            "returns": (self.target is not None, "'target', so that the way back has a direction"),
        }
        for name, (is_met, need) in needs.items():
            if getattr(self, name) != self.__dataclass_fields__[name].default and not is_met:
                raise InputError(f"'{name}' needs {need}. Mend that, or leave '{name}' out.")

    @property
    def _n_probes(self) -> int:
        return round(self.probes * self.trials)

    @property
    def settings(self) -> dict[str, list[Any]]:
        """The columns that this block fills, each with the values that it goes through."""
        given = {name: getattr(self, name) for name in _OWN_COLUMNS} | dict(self.columns)
        return {name: _as_list(value) for name, value in given.items() if value is not None}

    def rows(self, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Columns with a row per movement, at the block's full length. `_regular` is false on probes and returns.

        The explorer's `schedule.js` does the same in the browser, and a test holds the two together.
        """
        is_probe = np.zeros(self.trials, dtype=bool)
        if self._n_probes:
            # One probe in each stretch keeps them unpredictable without leaving long gaps.
            edges = np.arange(self._n_probes + 1) * self.trials // self._n_probes
            is_probe[random.integers(edges[:-1], edges[1:])] = True
        turn = np.maximum(np.cumsum(~is_probe) - 1, 0) // self.hold
        entry = _cycles(max(map(len, self.settings.values())), self.trials, random if self.shuffle else None)[turn]
        table = {}
        for name, values in self.settings.items():
            kind = float if name in _SIZES else object if isinstance(values[0], str) else None
            table[name] = np.array(values, kind)[entry % len(values)]
        if self.ramp_from is not None:
            progress = (np.arange(1, self.trials + 1) / self.trials) ** self.ramp_power
            table["perturbation"] = self.ramp_from + (table["perturbation"] - self.ramp_from) * progress
        table["feedback"][is_probe] = self.probe_feedback
        table["clamp_error"][is_probe | (table["feedback"] != "clamp")] = 0.0
        if self.probe_perturbation is not None:
            table["perturbation"][is_probe] = self.probe_perturbation
        if self.probe_target is not None:
            targets = np.array(_as_list(self.probe_target), dtype=float)
            table["target"][is_probe] = targets[_cycles(len(targets), self._n_probes, random)]
        table["_regular"] = ~is_probe
        if self.returns:
            table = {name: values.repeat(2) for name, values in table.items()}
            back = {"perturbation": 0.0, "feedback": "clamp", "clamp_error": 0.0, "_regular": False}
            for name, value in (back | {"target": (table["target"][::2] + 180) % 360}).items():
                table[name][1::2] = value
        return table


def _cycles(size: int, length: int, random: np.random.Generator | None) -> np.ndarray:
    """`length` indices that go through all `size` entries before any repeats, shuffled if there is a generator."""
    cycles = np.tile(np.arange(size), (-(-length // size), 1))
    return (cycles if random is None else random.permuted(cycles, axis=1)).ravel()[:length]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_number(value: Any) -> TypeGuard[float]:
    is_numeric = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    return is_numeric and bool(abs(value) < 1e100)


def _is_count(value: object) -> bool:
    return _is_number(value) and isinstance(value, int | np.integer) and bool(1 <= value <= MOST_TRIALS)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_label(value: object) -> bool:
    return _is_name(value) or _is_number(value)


def _one_or_several(is_valid: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: bool(_as_list(value)) and all(map(is_valid, _as_list(value)))


_Rule = tuple[Callable[[object], bool], str]
_COUNT: _Rule = (_is_count, f"a whole number from 1 to {MOST_TRIALS:,}")
_NUMBER: _Rule = (_is_number, "a number")
_NUMBERS: _Rule = (_one_or_several(_is_number), "a number or a list of numbers")
_SWITCH: _Rule = (lambda value: isinstance(value, bool), "true or false")
_RULES: dict[str, _Rule] = {
    "trials": _COUNT,
    "perturbation": _NUMBERS,
    "phase": (_is_name, "a name in quotes"),
    "feedback": (
        _one_or_several(FEEDBACK_KINDS.__contains__),
        "'normal', 'clamp' or 'none' (darkness), or a list of them",
    ),
    "clamp_error": _NUMBERS,
    "target": _NUMBERS,
    "hand": (_one_or_several(_is_name), "a name in quotes, or a list of names"),
    "context": (_one_or_several(_is_label), "a name or a number, or a list of them"),
    "columns": (lambda value: isinstance(value, Mapping), "a table such as {instructed = 1}"),
    "hold": _COUNT,
    "shuffle": _SWITCH,
    "ramp_from": _NUMBER,
    "ramp_power": (lambda value: _is_number(value) and value > 0, "a number above 0"),
    "probes": (lambda value: _is_number(value) and 0 <= value < 1, "a share of the trials, from 0 to below 1"),
    "probe_feedback": (FEEDBACK_KINDS.__contains__, "'clamp', 'none' or 'normal'"),
    "probe_target": _NUMBERS,
    "probe_perturbation": _NUMBER,
    "returns": _SWITCH,
    "break_before": _SWITCH,
    "until": (lambda value: value == "zero", "'zero', which ends the block when the output crosses zero"),
}
