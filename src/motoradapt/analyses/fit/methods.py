"""The methods paragraph, from the settings that were really used."""

from collections.abc import Iterator

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.base.numbers import counted
from motoradapt.base.text import and_list
from motoradapt.data.reading import screening
from motoradapt.data.reading.options import ReadOptions
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.nuisance import allowances
from motoradapt.inference.fitting.preparation import spans_of_phases
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.models.linear import linear_form
from motoradapt.version import __version__


def methods_of(fitted: Fitted) -> Iterator[str]:
    """Of the fits and their comparison. Each statistic adds its own."""
    study, options, fits = fitted.study, fitted.options, fitted.separate
    people = people_of(study)
    whom = (
        f"the mean curve{'s of the groups among' if len(study.participants) > 1 else ' of'} {people}"
        if study.individuals
        else "each of " * (len(study.participants) > 1) + people
    )
    models = [fit.label + (f" ({fit.variant.model.source})" if fit.variant.model.source else "") for fit in fits]
    yield f"We fitted {and_list(models)} to {whom} with motoradapt {__version__}."
    yield from preparation_of(study, options)
    if study.data.step != "trial":
        yield f"Each step is a {study.data.step}, so rates are per {study.data.step}."
    if options.preset == "zarahn":
        yield "The models, bounds and range of trials followed our reading of Zarahn et al. (2008)."
    if fits[0].variant.method == "ls":
        yield "Parameters minimised the squared distance to the noise-free curve; likelihoods assume normal residuals."
    else:
        yield from _likelihoods(fits)
    for curves in (each for each in fitted.curves if each.shared):
        yield f"In {curves.fit.label}, the curves shared {curves.description}, and their summed error was minimised."
    for name in study.outputs:
        yield f"The recorded {name} was fitted together with the response, with noise of its own (sd_{name})."
        if wild_count := int(study.unaveraged.of_output(name).excluded.sum()):
            yield f"Of its values, {wild_count:,} were treated as missing by the same rule."
    if allowed := allowances(fits):
        yield f"The fits allowed for {and_list(allowed)}."
    for fit in fits:
        if settings := _settings(fit):
            yield f"In {fit.label}, {and_list(settings)}."
    yield from _search(fits, options.seed)
    for fit in fits:
        if simulation := fit.variant.model.simulation:
            yield (
                f"The expected curve of {fit.label} was the mean of runs with 100 particles each. Its parameters were "
                f"searched by CMA-ES (Hansen and Ostermeier 2001) from the best points of a Sobol survey (seed "
                f"{options.seed}), and scored on {simulation.runs} new runs. Its Monte Carlo error combines that of "
                "this score with the disagreement between separate searches."
            )
    yield from _choice(fitted)


def people_of(study: Study) -> str:
    persons = persons_of(study.unaveraged)
    people = counted(len(set(persons)), "simulated participant" if study.data.simulated else "participant")
    return people if len(set(persons)) == len(persons) else f"{len(persons):,} sequences of {people}"


def _likelihoods(fits: list[Fit]) -> Iterator[str]:
    correlated = [fit.label for fit in fits if fit.variant.model.observation.is_correlated]
    if filtered := [fit for fit in fits if fit.label not in correlated]:
        yield "Parameters maximised the likelihood, from a Kalman filter in which unrecorded trials still teach."
        if curved := [fit.label for fit in filtered if linear_form(fit.cohorts[0].trace) is None]:
            yield f"For {and_list(curved)} the filter takes the states to be normal, which may be an approximation."
    if correlated:
        yield (
            f"The likelihood that was maximised for {and_list(correlated)} took the responses as the expected curve "
            "plus a first-order autoregressive process and independent Gaussian noise."
        )


def _search(every: list[Fit], seed: int) -> Iterator[str]:
    if not (fits := [fit for fit in every if not fit.variant.model.simulation]):
        return
    whose = f" for {and_list([fit.label for fit in fits])}" if len(fits) < len(every) else ""
    problems = [max((cohort.problem for cohort in fit.cohorts), key=lambda each: each.space.size) for fit in fits]
    starts = and_list([str(problem.n_starts) for problem in problems]) + (
        " starts respectively" if fits[1:] else " starts"
    )
    yield f"The search{whose} was damped Fisher scoring within bounds, from up to {starts} (seed {seed})."
    if seeded := [fit.label for fit, problem in zip(fits, problems, strict=True) if problem.special_cases]:
        yield f"The starts of {and_list(seeded)} included the fits of nested models."


def preparation_of(study: Study, options: EstimationOptions) -> Iterator[str]:
    """What was done to the responses before any analysis."""
    yield from _preparation(read := study.data.options)
    if options.trials:
        yield f"Only {study.data.step}s {options.trials[0]} to {options.trials[1]} were scored."
    if options.outliers == "screen":
        wild = counted(int(study.unaveraged.excluded.sum()), "wild response")
        none = "No other response was wild." if read.baseline or read.cycle else "No response was wild."
        found = f"We treated {wild} as missing." if study.unaveraged.excluded.any() else none
        yield f"{found} {screening.RULE}"
    else:
        yield "No responses were screened out."
    if "phase" in study.table and "phase" not in study.data.table:
        yield f"Phases were the blocks of the schedule. For the first participant, phase {spans_of_phases(study)}."


def _preparation(read: ReadOptions) -> Iterator[str]:
    if read.leave_out:
        reasons = [f"{who} ({reason})" for who, reason in read.leave_out.items()]
        yield f"We left out {counted(len(reasons), 'further participant')}: {and_list(reasons)}."
    if read.drop_when:
        yield f"Rows with {' or '.join(read.drop_when)} were dropped, and trials were counted without them."
    if read.select:
        yield f"The data were limited to {and_list(list(read.select))}."
    if read.exclude_when:
        yield f"Responses were excluded where {' or '.join(read.exclude_when)}."
    if read.baseline:
        each = f" at each {and_list(list(read.baseline_per))}" if read.baseline_per else ""
        yield f"Each person's mean response{each} in trials {read.baseline[0]} to {read.baseline[1]} was subtracted."
    if read.cycle:
        yield f"Trials were averaged into cycles {'of' if isinstance(read.cycle, int) else 'by'} {read.cycle}."
    if (read.baseline or read.cycle) and not read.keep_wild:
        yield "Any wild reaches were left out of those means."


def _settings(fit: Fit) -> list[str]:
    variant = fit.variant
    settings = [f"{name} was fixed at {value:g}" for name, value in variant.fix.items()]
    settings += [f"{name} was free" for name in variant.free]
    settings += [f"{name} was bounded by {low:g} and {high:g}" for name, (low, high) in variant.bounds.items()]
    if variant.unordered:
        settings.append("the parameters were not ordered")
    if variant.model.observation.shape:
        settings.append("each trial's noise followed a t distribution, through an approximate robust filter")
    for column in dict.fromkeys(variant.varying.values()):
        settings.append(
            f"{and_list([name for name, by in variant.varying.items() if by == column])} varied by {column}"
        )
    return settings


def _choice(fitted: Fitted) -> Iterator[str]:
    is_simulated = any(fit.variant.model.simulation for fit in fitted.separate)
    if fitted.left_out:
        yield (
            f"Models were compared by refitting the curves {len(fitted.left_out[0].theta)} times, so that every "
            "person was left out once, and scoring the mean squared error of that person's responses, with a paired t "
            f"interval for the difference{', widened by the Monte Carlo error' if is_simulated else ''}."
        )
    if len(fitted.by_likelihood) > 1:
        refitted = (
            ", refitted by maximum likelihood to allow for correlated residuals,"
            if fitted.separate[0].variant.method == "ls"
            else ""
        )
        yield (
            f"Models{refitted} were compared by AIC (Akaike 1974), AICc and BIC (Schwarz 1978) summed over "
            "participants, counting noise parameters, "
            "and by random-effects selection with −BIC/2 as the log evidence (Stephan et al. 2009; Rigoux et al. 2014)."
        )
        if is_simulated:
            yield "For that selection, each participant's differences were reduced by twice their Monte Carlo error."
