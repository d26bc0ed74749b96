"""A column without a role whose values each shift the response, as targets or spoken words do."""

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.numbers import short
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.checks.rivals import few_valued
from motoradapt.data.reading.checks.sample import Modelled, Sample
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows

_MOST = 0.75
_LEAST_SHARE = 0.5
"""Of the noise's variance. Smaller offsets hardly move a rate."""


def check_offsets(rows: Rows, sample: Sample, options: ReadOptions, modelled: Modelled | None) -> None:
    """In shuffled cycles, an offset that is not allowed for looks like fast learning. The baseline shows it best."""
    if "target" in rows or "target" in options.column or options.cycle or options.baseline_per:
        return
    reading = sample.reading
    counts = ~reading.has_begun & ~np.isnan(reading.responses)
    person, responses = np.nonzero(counts)[0], pd.Series(reading.responses[counts])
    for name, (codes, names) in few_valued(sample, options).items():
        if (
            name not in sample.free_columns
            or len(names) < 2
            or np.count_nonzero(np.diff(codes[counts])) <= 0.4 * len(person)
        ):
            continue
        cells = responses.groupby([person, codes[counts]])
        # Cycles give each value equally often, which a hit or another outcome of the reach does not.
        sizes = cells.size().unstack()
        if (sizes.max(axis=1) - sizes.min(axis=1) <= 2 + 0.1 * sizes.mean(axis=1)).mean() < _MOST:
            continue
        means, between, within = cells.transform("mean"), cells.ngroups - len(set(person)), len(person) - cells.ngroups
        if min(between, within) < 1 or not (noise := ((responses - means) ** 2).sum() / within):
            continue
        ratio = ((means - responses.groupby(person).transform("mean")) ** 2).sum() / between / noise
        share = (ratio - 1) * cells.ngroups / len(person)
        if (
            share > _LEAST_SHARE
            and scipy.special.fdtrc(between, within, ratio) < 1e-4
            and not sample.is_modelled(name, modelled)
        ):
            text = (
                f"{rows.source}: before any perturbation, the responses differ by '{rows.spelling(name)}', with an SD "
                f"of {short(np.sqrt(share * noise))} beside a noise of {short(np.sqrt(noise))}. What is it?"
            )
            role = Answer(
                "The target, word or the like, so each gets its own offset", {"column": {"target": rows.typed(name)}}
            )
            rows.ask(
                Question("offsets", text, [role]), options, "It follows from the response, or is of no account", name
            )
