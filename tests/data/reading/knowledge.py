"""What an experimenter knows of a disguised table, and so which answers are true."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from motoradapt.data.reading.expressions import Expression

CORE = ["participant", "trial", "perturbation", "response", "feedback", "clamp_error"]
TRUTH = {
    "true person": "participant",
    "true size": "perturbation",
    "true response": "response",
    "true kind": "feedback",
    "true error": "clamp_error",
}
"""These go with each row through the disguises, and are in no file."""

_FAULTS = {
    "origin": {"absolute directions", "radians in the room"},
    "errors": {"errors as hand", "hand as errors"},
    "returns": {"return movements"},
    "gain": {"gain"},
    "sign": {"other sign"},
    "scale": {"gain", "radians in the room"},
    "scatter": {"absolute directions", "radians in the room"},
}
"""The disguises under which it is false to accept the reading on a point."""


@dataclass
class Case:
    """`cells` and `options` are what a user would give. `right` is the trial table that they stand for.

    `names` give the nonsense that each column is called by, and `truth` has a row for each of `cells`.
    """

    kinds: tuple
    cells: pd.DataFrame
    options: dict
    right: pd.DataFrame
    names: dict
    truth: pd.DataFrame
    sign: str

    @property
    def words(self):
        """What the user can type in each kind of blank."""
        flags = [self.names[kind] for kind in ("clamp", "none") if kind in self.names]
        marks = [f"{flag}={value}" for flag in flags for value in self.cells[flag].unique()]
        return {"<name>": list(self.cells), "<distance>": ["12"], "<column=value>": marks}

    def is_true(self, answer, given):
        return all(self._holds(name, value, answer.change, given) for name, value in answer.change.items())

    def _holds(self, option, value, change, given):
        match option:
            case "column":
                return all(self._has_role(role, name, change) for role, name in value.items())
            case "clamp_when" | "no_feedback_when":
                return all(self._marks(option, condition, change, given) for condition in value)
            case "derive":
                return self._derives([*given.get("derive", ()), *value], len(value))
            case "drop_when":
                return np.array_equal(self._computed(value[0], {}), self.truth["true return"])
            case "ignore":
                return not {self.names.get("none"), self.names.get("clamp")} & set(value)
            case "accept":
                return all(self._is_innocent(topic, given) for topic in value)
        is_absolute = "absolute directions" in self.kinds
        facts = {"sign": self.sign, "errors": "errors as hand" in self.kinds, "session_order": "pre,post", "wrap": True}
        facts |= {"relative_to": self.names["target"]} if is_absolute else {}
        facts |= dict.fromkeys(("each_file", "each_sheet"), "participant")
        return option in facts and facts[option] == value

    def _has_role(self, role, name, change):
        if not name:
            return len(change["column"]) > 1
        if role == "clamp_error":
            return self._are_errors(self._column(name, {}))
        recorded = self.names.get("response") or self.names.get("error")
        held = self.names | {"response": None, "error": None, "block": "block"}
        held["error" if "errors as hand" in self.kinds else "response"] = recorded
        return name in (held.get(role), self.names.get({"participant": "who", "trial": "counter"}.get(role)))

    def _are_errors(self, values):
        clamped = self.truth["true kind"] == "clamp"
        errors = self.truth["true error"][clamped].abs()
        return errors.any() and values.dtype.kind in "if" and np.allclose(values[clamped].abs(), errors)

    def _where(self, condition):
        name, _, value = condition.partition("=")
        if value.endswith(":"):
            return pd.Series(True, self.cells.index)
        cells = self._column(name.rstrip("!"), {})
        equal = (
            cells == pd.to_numeric(value, errors="coerce") if cells.dtype.kind in "if" else cells.astype(str) == value
        )
        return (equal != name.endswith("!")) & ~self.truth["true return"]

    def _marks(self, option, condition, change, given):
        rows = self.truth[self._where(condition)]
        kinds = set(rows["true kind"])
        if option == "no_feedback_when":
            return kinds == {"none"}
        has_error = any(
            "clamp_error" in str(each.get(name)) for each in (change, given) for name in ("column", "derive")
        )
        # Darkness has the last word, so a clamp's condition may take it in.
        return kinds - {"none"} == {"clamp"} and (has_error or not rows["true error"].any())

    def _is_innocent(self, topic, given):
        """A column that marks nothing has no value to account for, and the rest of it is as normal as any."""
        marks = (*given.get("clamp_when", ()), *given.get("no_feedback_when", ()))
        flags = {self.names.get("none"), self.names.get("clamp"), *(each.split("=")[0] for each in marks)}
        hidden = self._hidden(given)
        if topic.startswith("normal where "):
            condition = topic.removeprefix("normal where ")
            return condition.split("=")[0] in flags and not hidden[self._where(condition)].any()
        if topic.startswith("rest of "):
            return topic.split()[2] not in flags or not hidden.any()
        if topic == "unmarked clamps":
            return not self.truth["true error"][hidden].any()
        return not _FAULTS.get(topic, set()) & set(self.kinds)

    def _hidden(self, given):
        """The clamps and dark trials that nothing has marked yet."""
        hidden = (self.truth["true kind"] != "normal") & ~self.truth["true return"]
        if "feedback" in self.names:
            hidden &= self.cells[self.names["feedback"]] == "normal"
        for condition in (*given.get("clamp_when", ()), *given.get("no_feedback_when", ())):
            hidden &= ~self._where(condition)
        return hidden

    def _column(self, name, derived):
        name = name if name in derived or name in self.cells else self.names.get(name, name)
        if name in derived or name in self.cells:
            return derived[name] if name in derived else self.cells[name]
        return pd.Series(self.cells.index + 1)

    def _computed(self, formula, derived):
        return Expression(formula, "").evaluate(lambda name: self._column(name, derived), len(self.cells))

    def _derives(self, derivations, new):
        derived = {}
        for name, formula in (each.split("=", 1) for each in derivations):
            derived[name] = self._computed(formula, derived)
        return all(self._is_right(name, derived[name]) for name in (each.split("=")[0] for each in derivations[-new:]))

    def _is_right(self, name, values):
        truth = self.truth[~self.truth["true return"]]
        match name:
            case "response" | "error":
                return np.allclose(values[truth.index], truth["true response"], atol=1e-3, equal_nan=True)
            case "perturbation":
                return "gain" in self.kinds and np.allclose(values, truth["true size"])
            case "clamp_error":
                return self._are_errors(values)
            case "participant":
                return np.array_equal(pd.factorize(values)[0], pd.factorize(self.truth["true person"])[0])
        return False
