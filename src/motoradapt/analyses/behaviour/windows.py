"""Which trials a window holds, for each participant and session."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.design import Cell, Design, sequence_starts, session_phases
from motoradapt.analyses.behaviour.options import Span
from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import InputError, unknown
from motoradapt.inference.behaviour.trials import SHORTEST_TURN, labelled_trials, probes_of_aim, where_trained
from motoradapt.models.keys import level_name

_USUAL = {"trial": (10, 3, 11, 30), "cycle": (5, 1, 3, 8)}
"""The length of most windows and that of the aftereffect, and the first and last step of the rebound."""
_PLAIN_NAMES = {
    "baseline": "before exposure 1",
    "adaptation": "exposure 1",
    "readaptation": "exposure 2",
}
"""They serve where the data name no phases."""
_SHORTEST_EXPOSURE = 4


@dataclass(frozen=True, eq=False)
class Timeline:
    """A sequence is the trials of one participant, or of one of their sessions. Arrays are by row of the study."""

    design: Design

    @cached_property
    def starts(self) -> Ints:
        return sequence_starts(self.design)

    @cached_property
    def sequence(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def trials(self) -> pd.DataFrame:
        return labelled_trials(self.design.study, False, self.starts)

    @cached_property
    def series(self) -> np.ndarray:
        """Words for each sequence's levels, such as its group and session. Those alike should have the same trials."""
        table = self.design.study.table[list(self.design.factors)]
        names = [name for name in self.design.factors if table[name].groupby(self.sequence).nunique().max() == 1]
        firsts = table[names].iloc[self.starts[:-1]].map(level_name).to_numpy()
        return np.array([Cell(dict(zip(names, own, strict=True)), self.starts[:0]).label() for own in firsts])

    @cached_property
    def sign(self) -> Floats:
        """±1, to make the trained direction positive. A session without training takes its participant's."""
        own = self.trials["sign"]
        # Controls are there to show the drift on everyone else's axis.
        usual = -1.0 if own.max() < 0 else 1.0
        return np.asarray(own.fillna(own.groupby(self.design.study.person).transform("first")).fillna(usual))

    @property
    def has_sessions(self) -> bool:
        return len(self.starts) > len(self.design.study.first_row)

    @cached_property
    def number(self) -> Ints:
        """Each trial's number, which starts afresh in each session."""
        everything = np.ones(len(self.sequence), dtype=bool)
        return self.places(everything)[0] if self.has_sessions else self.trials["trial"].to_numpy()

    @cached_property
    def _onsets(self) -> "pd.Series[int]":
        is_exposed = self.trials["exposure"].to_numpy() > 0
        return pd.Series(self.number[is_exposed]).groupby(self.sequence[is_exposed]).first()

    @cached_property
    def is_from_onset(self) -> bool:
        """Whether training starts on different trials. Probes just before its first may be part of it already."""
        is_before = self.trials["teaches"].to_numpy() & (self.places(self.trials["exposure"].to_numpy() > 0)[0] == 0)
        last_before = pd.Series(self.number[is_before]).groupby(self.sequence[is_before]).last()
        return bool(last_before.reindex(self._onsets.index).max() >= self._onsets.min())

    @cached_property
    def step(self) -> Ints:
        """The axis of the curves. Where training starts on different trials, its first is counted as 1."""
        if not self.is_from_onset:
            return self.number
        onsets = self._onsets.reindex(range(len(self.starts) - 1), fill_value=int(self._onsets.median()))
        return np.asarray(self.number - onsets.to_numpy()[self.sequence] + 1)

    def places(self, rows: Bools) -> tuple[Ints, Ints]:
        """For each marked row, its place among its sequence's marked rows, from 1, and how many those are."""
        before = np.append(0, np.cumsum(rows))
        return before[1:] - before[self.starts[:-1]][self.sequence], np.diff(before[self.starts])[self.sequence]

    @cached_property
    def is_probe(self) -> Bools:
        """Of another hand or target than was trained, unless that is a factor, or with the aim withheld."""
        trials, factors = self.trials, self.design.factors
        is_trained = [trials[f"is_trained_{name}"] for name in ("hand", "target") if name not in factors]
        return np.asarray((~np.all(is_trained, axis=0) | self.is_withheld) & trials["sign"].notna())

    @cached_property
    def is_withheld(self) -> Bools:
        """Where nothing marks the trials without an aim, they are any dark probes on which the hand falls back."""
        trials, study = self.trials, self.design.study
        if "aiming" not in study.data.reports:
            trials = trials.assign(withheld=(study.table["feedback"] == "none") & where_trained(trials))
        if {"aiming", "feedback"} & set(self.design.factors) or not (
            trials["withheld"] & trials["exposure"].gt(0)
        ).any():
            return np.zeros(len(trials), dtype=bool)
        return np.asarray(probes_of_aim(trials))

    @cached_property
    def is_other_hand(self) -> Bools:
        """In a block of its own, which a curve can show."""
        other = self.is_probe & ~self.trials["is_trained_hand"].to_numpy()
        run = np.cumsum(run_starts(other, self.sequence))
        return np.asarray(other & (np.bincount(run)[run] >= SHORTEST_TURN))

    @cached_property
    def phases(self) -> dict[str, Bools]:
        """Those of the schedule, without probes and padding, and then any that the data name."""
        trials, table = self.trials, self.design.study.table
        exposure, block, kind = (trials[name].to_numpy() for name in ("exposure", "block", "kind"))
        is_idle = kind == "idle"

        def block_after(rows: Bools) -> Bools:
            last = np.maximum.reduceat(np.where(rows, block, -3), self.starts[:-1])
            return np.asarray(block == last[self.sequence] + 1)

        # Probes that open a later session show what was kept, since nothing has washed it out.
        in_baseline = trials["in_baseline"].to_numpy()
        was_trained = pd.Series(exposure > 0).groupby(self.design.study.person).cummax().to_numpy()
        is_kept = in_baseline & was_trained & (self.places(in_baseline & trials["teaches"].to_numpy())[1] == 0)
        found = {"before exposure 1": in_baseline & ~is_kept, "start of session": is_kept}
        for k in range(1, exposure.max() + 1):
            found[f"exposure {k}"] = exposure == k
            found[f"after exposure {k}"] = block_after(exposure == k) & (is_idle | (kind == "unperturbed"))
        found["reversal"] = block_after(exposure == 1) & (kind == "opposite")
        found["after reversal"] = block_after(found["reversal"]) & is_idle
        if "phase" not in table and (after := found.get("after exposure 1")) is not None:
            with_feedback = block_after(after & is_idle) & (kind == "unperturbed")
            found["washout"] = with_feedback | (after & (self.places(with_feedback)[1] == 0))
        counts = ~self.is_probe & ~trials["is_padding"].to_numpy()
        found = {name: rows & counts for name, rows in found.items() if (rows & counts).any()}
        was_exposed = self.places(exposure > 0)[0] > 0
        if (transfer := self.is_other_hand & was_exposed).any():
            found["other hand"] = transfer
        found["from onset"] = was_exposed
        found = {name: self._with_controls(rows) for name, rows in found.items()} | {"all": np.ones(len(table), bool)}
        found |= {} if self.has_sessions else session_phases(self.design.study)
        if "phase" not in table:
            return found | {plain: found[name] for plain, name in _PLAIN_NAMES.items() if name in found}
        codes, names = pd.factorize(table["phase"])
        return found | {level_name(name): codes == code for code, name in enumerate(names)}

    @cached_property
    def is_control(self) -> Bools:
        """The rows of those who were never perturbed, in a study in which others were."""
        person, is_exposed = self.design.study.person, self.trials["exposure"].to_numpy() > 0
        return np.asarray((np.bincount(person, self.trials["drive"] != 0) == 0)[person] & is_exposed.any())

    def _with_controls(self, rows: Bools) -> Bools:
        """Controls are in a phase on the trials on which most of the others are."""
        if not self.is_control.any():
            return rows
        trial = self.trials["trial"].to_numpy() - self.number + self.step
        share = pd.Series(rows, dtype=float).mask(self.is_control).groupby(trial).transform("mean")
        return np.where(self.is_control, share > 0.5, rows)

    def rows_of(self, span: Span, name: str) -> Bools:
        """`name` is what a refusal calls the span."""
        data = self.design.study.data
        if span.phase:
            spelled = {phase.casefold(): phase for phase in self.phases} | {phase: phase for phase in self.phases}
            if not (phase := spelled.get(span.phase, spelled.get(span.phase.casefold()))):
                raise unknown("phase", span.phase, self.phases, f"for {name}")
            inside, (number, count) = self.phases[phase], self.places(self.phases[phase])
            least, most, whole = 1, int(count.max()), f"'{phase}'"
        else:
            inside, number, count = np.ones(len(self.number), dtype=bool), self.number, self.number
            least, most, whole = number.min(), number.max(), "each session" if self.has_sessions else "these data"
            is_renumbered = data.renumbering and not data.options.cycle and not self.has_sessions
            if is_renumbered and data.renumbering and not data.renumbering.is_clear(span.first, span.last):
                raise InputError(
                    f"For {name}, {span} could count as your files do or as the trial table does, since trials were "
                    f"dropped or joined. Write all:{span.first}-{span.last} to count on from each participant's first."
                )
        if max(-span.first, span.last) > most or 0 <= span.first < least:
            raise InputError(
                f"For {name}, {span} does not fit. The {data.step}s of {whole} run from {least} to {most}."
            )
        count = self._planned(inside, count) if span.first < 0 else count
        first, last = (each if each >= 0 else count + 1 + each for each in (span.first, span.last))
        return np.asarray(inside & (first <= number) & (number <= last))

    def _planned(self, inside: Bools, count: Ints) -> Ints:
        """One who stopped within a phase never reached its last trials. It has the length that most of theirs have."""
        own = pd.Series(count[self.starts[:-1]]).where(lambda counts: counts > 0)
        usual = own.groupby(self.series).transform("median")
        is_usual = (own == usual).where(own.notna()).groupby(self.series).transform("mean") > 0.5
        ends = np.maximum.reduceat(np.arange(len(inside)) * ~self.is_probe, self.starts[:-1])
        planned = own.mask(inside[ends] & is_usual & (own < usual), usual).fillna(0)
        return np.asarray(planned, dtype=np.int64)[self.sequence]

    def usual_length(self, phase: str) -> int:
        """That of the shorter quarter of the sequences that have it."""
        counts = np.bincount(self.sequence[self.phases[phase]]) if phase in self.phases else np.zeros(0)
        return int(np.quantile(counts[counts > 0], 0.25, method="lower")) if len(counts) else 0

    def suggested(self) -> Iterator[tuple[str, Span]]:
        """The windows that the schedule allows. They shrink in short blocks, so that early and late never overlap."""
        length, aftereffect, rebound_first, rebound_last = _USUAL[self.design.study.data.step]
        # In a force field only the channel trials have a response, so a window must be longer to hold a few.
        has_response = self.trials["response"].notna()[self.trials["exposure"] > 0]
        length *= max(round(0.5 / has_response.mean()), 1) if has_response.any() else 1
        if count := self.usual_length("before exposure 1"):
            yield "baseline", Span("before exposure 1", -min(length, count), -1)
        if count := self.usual_length("start of session"):
            yield "retained", Span("start of session", 1, min(aftereffect, count))
        for k, ending in ((1, ""), (2, "_2")):
            if (count := self.usual_length(f"exposure {k}")) >= _SHORTEST_EXPOSURE:
                yield f"early{ending}", Span(f"exposure {k}", 2, min(length, count // 2))
                yield f"late{ending}", Span(f"exposure {k}", -min(length, count // 2), -1)
            if count := self.usual_length(f"after exposure {k}"):
                yield f"aftereffect{ending}", Span(f"after exposure {k}", 1, min(aftereffect, count))
            if k == 1 and (count := self.usual_length("after reversal")) >= rebound_first:
                yield "rebound", Span("after reversal", rebound_first, min(rebound_last, count))
        if count := self.usual_length("other hand"):
            yield "transfer", Span("other hand", 1, min(aftereffect, count))
