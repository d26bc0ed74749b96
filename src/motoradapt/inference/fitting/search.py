"""Search for one variant's estimates, for everyone."""

import numpy as np

from motoradapt.base.arrays import Bools
from motoradapt.base.workers import Arrays, Workers
from motoradapt.data.trial_table import has_feedback
from motoradapt.engine.likelihood import Simulated
from motoradapt.engine.packing import pack
from motoradapt.engine.problem import Problem
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting import health
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.learning import signs_of_learning
from motoradapt.inference.fitting.parts import assess, parts_of
from motoradapt.inference.fitting.pieces import map_pieces
from motoradapt.inference.fitting.study import Study


def estimate(variant: Variant, study: Study, seed: int, workers: Workers) -> Fit:
    cohorts = pack(variant, study.table, study.records, study.data.recorded_errors)
    failures: dict[int, str] = {}
    fitted, is_normal = [], has_feedback(study.table)
    for whole in cohorts:
        reasons = np.array(health.why_no_fit(whole.problem, variant.model.outputs))
        failures |= dict(zip(whole.people[reasons != ""].tolist(), reasons[reasons != ""].tolist(), strict=True))
        if (reasons != "").all():
            continue
        cohort = whole.take(np.flatnonzero(reasons == ""))
        own = [is_normal[study.first_row[person] : study.first_row[person + 1]] for person in cohort.people]
        found = map_pieces(
            _search, cohort.problem, (own, study.data.step != "trial", seed), workers, f"Fitting {variant.label}"
        )
        works = np.isfinite(found["log_likelihood"])
        failures |= dict.fromkeys(cohort.people[~works].tolist(), "the likelihood is undefined or the model unstable")
        if works.any():
            fitted.append((cohort.take(np.flatnonzero(works)), {name: a[works] for name, a in found.items()}))
    return Fit(variant, study, cohorts, parts_of(fitted), failures)


def _search(problem: Problem, is_normal: list[Bools], are_cycles: bool, seed: int) -> Arrays:
    optima, error = (
        problem.likelihood.search(seed) if isinstance(problem.likelihood, Simulated) else (problem.search(seed), None)
    )
    signs = signs_of_learning(problem, optima.theta, np.concatenate(is_normal), are_cycles)
    found = {"log_likelihood": optima.value, "converged": optima.converged > 0, "signs": signs}
    return assess(problem, optima.theta) | found | ({} if error is None else {"error": error})
