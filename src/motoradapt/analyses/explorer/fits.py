"""The explorer of a fit: people's trials, with each model at their estimates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from motoradapt.analyses.explorer.content import (
    Content,
    Entry,
    assigned,
    can_be_shown,
    not_traced,
    reference_to,
    starting_at,
)
from motoradapt.analyses.fit.figures.panels import panels_of
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.fit.record import Record
from motoradapt.base.arrays import Ints
from motoradapt.base.numbers import counted
from motoradapt.base.questions import quoted
from motoradapt.data.trial_table import follows_break
from motoradapt.engine.columns import Columns
from motoradapt.engine.likelihood import DRIVE, PIVOT
from motoradapt.engine.nuisance import OTHER_TARGETS, OWN_BIAS
from motoradapt.engine.packing import Cohort
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import Part
from motoradapt.models.expression import Symbol
from motoradapt.models.keys import Key, level_name
from motoradapt.reporting.page import Block, Text, Widget

MOST_PEOPLE, MOST_BYTES = 100, 900_000
"""Of more participants than fit within both, the page holds an even sample."""


def blocks_of_fit(view: View) -> list[Block]:
    """The explorer, after a sentence on whom and what it leaves out."""
    record = view.record
    labels = view.labels if view.options.model else sorted(view.labels, key=lambda label: label != record.best)
    refusals = {label: text for label in labels if (text := refusal(record, label))}
    notes: list[Block] = [Text(text) for text in refusals.values()]
    if not (fits := [record.fit(label) for label in labels if label not in refusals]):
        return notes
    columns, sample = Columns(record.study.table), view.sample(MOST_PEOPLE)
    while (widget := _Sample(sample, columns).widget(fits)).size > MOST_BYTES and len(sample.people) > 1:
        sample = view.sample(max(int(0.95 * len(sample.people) * MOST_BYTES / widget.size), 1))
    if sample.sampled:
        notes.append(
            Text(
                f"To stay small, the explorer holds at most {MOST_PEOPLE} participants and {MOST_BYTES / 1e6:g} MB."
                f"{sample.sampled} For any other, run: motoradapt explore RESULTS --participant ID --out page.html"
            )
        )
    return [*notes, widget]


def refusal(record: Record, label: str) -> str | None:
    if not record.has_code(label):
        return f"{label} cannot be shown without its code. Give that again, as --model FILE.py:NAME."
    return None if can_be_shown(record.variant(label).model) else not_traced(label)


@dataclass(frozen=True, eq=False)
class _Sample:
    view: View
    columns: Columns
    content: Content = field(default_factory=Content)

    def widget(self, fits: Sequence[Fit]) -> Widget:
        view, study, people = self.view, self.view.study, self.view.people
        cases = [dict(self._cases(fit)) for fit in fits]
        groups = [p for p in panels_of(view) if len(p.people) > 1 and not study.individuals]
        return self.content.widget(
            models=[_model(view.record, fit.variant) for fit in fits],
            people=[self._person(i) | {"cases": [own[i] for own in cases]} for i in people.tolist()],
            groups=[
                {
                    "name": ", ".join(filter(None, [panel.title or "Everyone", panel.remark]))
                    + f" ({counted(len(panel.people), 'participant')}{' of the sample' if view.sampled else ''})",
                    "members": np.searchsorted(people, panel.people).tolist(),
                }
                for panel in groups
            ],
            overlaid=len(fits) > 1 and bool(view.options.model),
            noun=view.record.mode.unit.capitalize(),
            joint=bool(view.record.mode.joint),
            axes={
                "step": view.step_label,
                "response": view.response_label,
                "state": view.state_label,
                "outputs": [[name, view.of_output(name).response_label] for name in study.outputs],
                "otherUnits": study.data.options.other_units,
                "showsErrors": view.shows_errors,
            },
        )

    def _rows(self, person: int) -> Ints:
        return np.arange(*self.view.study.first_row[person : person + 2])

    def _person(self, person: int) -> Entry:
        study, rows, content = self.view.study, self._rows(person), self.content
        table = study.table.iloc[rows]
        group = f" ({table['group'].iloc[0]})" if "group" in study.people and not study.individuals else ""
        seen = table[["response", *study.outputs]].to_numpy(dtype=float)
        scored = study.records[rows]
        return {
            "id": study.participants[person],
            "name": study.participants[person] + group,
            "upward": study.upward[person],
            "first": int(table["trial"].iloc[0]),
            "perturbation": content.track(table["perturbation"].to_numpy(dtype=float)),
            "clamp_error": content.track(table["clamp_error"].to_numpy(dtype=float)),
            "feedback": content.add(table["feedback"].tolist()),
            "phase": content.add(table["phase"].astype(object).fillna("").map(level_name).tolist())
            if "phase" in table
            else None,
            "break_before": content.track(follows_break(table).astype(float)),
            "records": [content.track(own) for own in scored.T],
            "unscored": [content.track(own) for own in np.where(np.isnan(scored), seen, np.nan).T],
        }

    def _cases(self, fit: Fit) -> Iterator[tuple[int, Entry]]:
        """Each person's estimates and columns, or why they have none."""
        for person, reason in fit.failures.items():
            yield person, {"refusal": f"{fit.label} has no estimates for {fit.study.participants[person]} ({reason})."}
        for part in fit.parts:
            if len(chosen := np.flatnonzero(np.isin(part.people, self.view.people))):
                yield from self._cases_of_part(part, chosen, fit.free)

    def _cases_of_part(self, part: Part, chosen: Ints, order: Sequence[Key]) -> Iterator[tuple[int, Entry]]:
        cohort, content = part.cohort.take(chosen), self.content
        problem, space = cohort.problem, cohort.problem.space
        layout = content.layout(cohort.variant, cohort.trace, space, order, scores=cohort.variant.method == "ml")
        values, number = space.natural(part.theta[chosen]), content.add(layout)
        for i, person in enumerate(cohort.people.tolist()):
            rows, inputs = self._rows(person), problem.likelihood.inputs[slice(*problem.first_row[i : i + 2])]
            given = {Symbol("input", "drive"): inputs[:, DRIVE], Symbol("input", "pivot"): inputs[:, PIVOT]}
            tracks = [
                [read, content.track(given[read] if read in given else self.columns.values(read, rows))]
                for read in layout["reads"]
                if read.kind not in ("parameter", "record")
            ]
            for column in dict.fromkeys(cohort.variant.varying.values()):
                tracks.append([Symbol("level", column), content.add(self._levels(cohort, column, rows))])
            sliders = starting_at(layout, space, values[i].tolist(), problem.sizes.unit[i].tolist())
            yield person, {"layout": number, "sliders": sliders, "tracks": tracks}

    def _levels(self, cohort: Cohort, column: str, rows: Ints) -> list[str]:
        codes, levels = self.columns.levels("target" if column == OWN_BIAS else column)
        names = [level_name(levels[code]) for code in codes[rows]]
        if column != OWN_BIAS:
            return names
        offset, declared = cohort.variant.model.observation.offset.name, cohort.problem.space.declared
        pairs = zip(names, self.columns.blanks("target")[rows], strict=True)
        return [name if Key(offset, name) in declared and not is_blank else OTHER_TARGETS for name, is_blank in pairs]


def _model(record: Record, variant: Variant) -> Entry:
    """With what must stand beside the sliders' values, so that each command takes them as they were fitted."""
    model, options = variant.model, record.options
    own = options.variant.get(variant.label)
    settings = {
        "method": "ls" if variant.method == "ls" and not options.group_mean else None,
        "noise": (own and own.noise) or options.noise,
        "preset": options.preset,
        "trials": options.trials and "-".join(map(str, options.trials)),
        "outliers": "keep" if options.outliers == "keep" else None,
    }
    switches = {
        "group-mean": options.group_mean,
        "response-only": options.response_only,
        "unordered": variant.unordered,
        "other-units": options.uses_scale,
    }
    fitting = [
        *(f"--{name} {value}" for name, value in settings.items() if value),
        *(f"--{name}" for name, is_on in switches.items() if is_on),
        *(f"--vary {quoted(f'{name}={column}')}" for name, column in variant.vary.items()),
        *(f"--bounds {quoted(f'{key}={low!r}:{high!r}')}" for key, (low, high) in variant.bounds.items()),
        *(f"--fix {assigned(key, value)}" for key, value in variant.fix.items()),
    ]
    name = reference_to(model)
    in_results = variant.label if name == model.name else name
    held = ", ".join(f"{key} = {value:g}" for key, value in variant.fix.items())
    return {
        "label": variant.label,
        "description": model.description,
        "remark": f"Held at {held}." if held else "",
        "commands": {
            "fix": [f"motoradapt fit FILE --model {quoted(name)} --out DIR", fitting],
            "set": [f"motoradapt predict RESULTS --model {quoted(in_results)} --out FILE.csv", []],
        },
    }
