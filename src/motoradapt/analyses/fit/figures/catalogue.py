"""The kinds of figure that a fit has, with their captions. Nothing is drawn until it is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from motoradapt.analyses.fit.figures import checks, parameters, posterior, single_trial
from motoradapt.analyses.fit.figures.clamp_sizes import FEWEST_SIZES, clamp_sizes_figure, people_by_clamp_size
from motoradapt.analyses.fit.figures.contexts import contexts_figure
from motoradapt.analyses.fit.figures.curves import curves_figure, states_figure
from motoradapt.analyses.fit.figures.panels import ending_caption, panels_of
from motoradapt.analyses.fit.figures.participants import participants_figure
from motoradapt.analyses.fit.figures.pooling import shrinkage_figure
from motoradapt.analyses.fit.figures.summary import summary_figure
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.quantities import with_unit
from motoradapt.data.reading.figure import CAPTION, draw_overview
from motoradapt.data.reading.overview import overview_of
from motoradapt.data.trial_table import drive_of
from motoradapt.inference.statistics.checks import SIMULATIONS
from motoradapt.reporting.layout import add_title
from motoradapt.reporting.page import Picture
from motoradapt.reporting.style import styled

_MOST_STATES, _MOST_PANELS, _MOST_LINES, _ON_A_PAGE = 8, 24, 150, 40


def _has_states(view: View, label: str) -> bool:
    """A mean over people says nothing of a target's or context's state if they began with different ones."""
    table, columns = view.study.table, set(view.record.models[label].columns)
    levels = columns & {"target", "context", "hand"} & {*table}
    trained = table.loc[drive_of(table) != 0, ["participant", *levels]].groupby("participant")
    differ = "target" in columns and trained["target"].agg(frozenset).nunique() > 1
    differ |= any(trained[name].first().nunique() > 1 for name in levels - {"target"})
    return 1 < len(view.states(label)) <= _MOST_STATES and not (differ and len(view.people) > 1)


def _turned(view: View) -> str:
    sign = view.study.unaveraged.upward_rows
    return " Responses to a negative perturbation are turned upward." if (sign < 0).any() else ""


def _estimates_are(view: View, label: str) -> str:
    """What follows "The estimates" in a caption."""
    rows = view.record.rows("estimates", label)
    limits = rows["lower"].notna().any() and all(map(view.is_whole, view.groups))
    if rows["n"].max() == 1:
        return f"{', with 95% intervals' * bool(limits)}. Hollow points are not determined by the data."
    is_outside = any(share < 0.5 for share in view.record.rows("fits", label).get("in_population", ()))
    pooled = " Pooling draws them toward that mean, so people differ more than they seem to here."
    return (
        f", for each participant, with {view.record.mode.centre if limits else 'their mean'}"
        f"{' and its 95% interval' * bool(limits)}.{pooled * view.record.options.pool} "
        f"Hollow points are not determined by the data{', or are left out of the population' * is_outside}."
    )


def _reading(view: View) -> Iterator[Picture]:
    def draw() -> Figure:
        study = view.study if view.options.participant else view.study.unaveraged
        table = study.table
        if view.options.group:
            table = table[table["group"].isin(list(view.groups))]
        if view.options.participant:
            table = table[table["participant"].isin([view.study.participants[i] for i in view.people])]
        overview = overview_of(table, study.data.step, study.data.reports)
        return draw_overview(overview, response=with_unit("Response", view.unit))

    yield Picture("reading", draw, CAPTION)


def _responses_and(view: View, curve: str) -> str:
    is_single = all(len(people) == 1 for people in view.groups.values())
    is_one_person = is_single and not view.study.individuals
    responses = "The responses" if is_one_person else "The mean response with its standard error"
    bands = " Coloured bands are 95% intervals." * bool(view.bands and is_single and not view.options.overlay)
    return f"{responses}, and {curve}.{bands}{_turned(view)}"


def _curves(view: View) -> Iterator[Picture]:
    yield Picture(
        "curves", partial(curves_figure, view), _responses_and(view, "each model's expected (noise-free) curve")
    )


def _single_trial(view: View) -> Iterator[Picture]:
    if view.is_random:
        yield Picture("single-trial", partial(single_trial.single_trial_figure, view), single_trial.CAPTION)


def _states(view: View) -> Iterator[Picture]:
    for label in view.labels:
        if _has_states(view, label) or (view.options.model and len(view.states(label)) == 1):
            caption = (
                f"The smoothed states of {label}: their mean and its standard error, or for a single curve its SD."
            )
            yield Picture("states", partial(states_figure, view, label), caption + view.sampled)


def _contexts(view: View) -> Iterator[Picture]:
    for label in filter(view.of_contexts, view.labels):
        caption = (
            f"The contexts that {label} infers, sorted by the perturbation that each came to stand for: how probable "
            "each is before a trial's feedback, and its state in those runs that hold it probable. Bands are standard "
            "errors across participants, or for a single curve SDs across runs."
        )
        yield Picture("contexts", partial(contexts_figure, view, label), caption + view.sampled)


def _parameters(view: View) -> Iterator[Picture]:
    for label in filter(view.record.learning, view.labels):
        caption = f"The estimates of {label}{_estimates_are(view, label)}"
        yield Picture("parameters", partial(parameters.parameters_figure, view, label), caption)


def _summary(view: View) -> Iterator[Picture]:
    """The best model comes first, unless the user gave an order."""
    for label in sorted(view.labels, key=lambda label: not view.options.model and label != view.record.best):
        parts = [_responses_and(view, f"the expected curve of {label}")]
        parts = [single_trial.CAPTION] if view.is_random else parts
        if has_states := _has_states(view, label) and not view.is_random:
            parts.append("Its smoothed states, with their standard errors (for a single curve, their SDs).")
        if view.record.learning(label):
            parts.append(f"Its estimates{_estimates_are(view, label)}")
        caption = " ".join(f"({letter}) {part}" for letter, part in zip("ABC", parts, strict=False))
        yield Picture("summary", partial(summary_figure, view, label, has_states), caption)


def _comparison(view: View) -> Iterator[Picture]:
    record = view.record
    table, column = ("fits", "ml_aic") if "ml_aic" in record.table("fits") else (record.mode.own_fits, "aic")
    if len(view.labels) > 1 and "protected_exceedance" in record.table("comparison") and column in record.table(table):
        aic = pd.DataFrame({label: record.rows(table, label)[column] for label in view.labels})
        if len(aic.iloc[view.people].dropna()):
            caption = "Each point is a participant; the bars are the median and quartiles."
            if "aic_error" in record.tables["comparison"]:
                caption += " Monte Carlo errors are not drawn, and a difference within them favours neither model."
            yield Picture("comparison", partial(parameters.comparison_figure, view, aic), caption)


def _participants(view: View) -> Iterator[Picture]:
    caption = "Each participant's responses and expected curves." + _turned(view)
    if view.bands:
        caption += " Bands are 95% intervals of the expected curves."
    if any(map(len, view.flags.values())):
        caption += " A red mark in a panel's corner is a flag on that fit, under any of these models."
    if view.study.excluded.any():
        caption += " Crosses are wild reaches, left unscored, and drawn at the edge if beyond it."
    for first in range(0, len(view.people), _ON_A_PAGE):
        draw = partial(participants_figure, view, view.people[first : first + _ON_A_PAGE])
        yield Picture("participants", draw, caption + view.sampled)


def _intervals(view: View) -> Iterator[Picture]:
    for label in view.labels:
        if (names := view.record.learning(label)[:_MOST_PANELS]) and len(view.record.rows("intervals", label)):
            caption = f"95% intervals under {label}. An arrowhead marks an open side, where the data allow all"
            draw = partial(parameters.intervals_figure, view, label, names)
            yield Picture("intervals", draw, f"{caption} that the bounds do.")


def _shrinkage(whole: View) -> Iterator[Picture]:
    view, record = whole.sample(_MOST_LINES), whole.record
    for label in view.labels:
        if len(population := record.rows("population", label)) and "fits_alone" in record.tables:
            names = dict.fromkeys([*record.learning(label), *population["parameter"]])
            shown = [name for name in names if name in record.tables["fits_alone"] and name in record.tables["fits"]]
            caption = (
                f"{label}: each line joins a participant's estimate from their own trials to their {record.mode.joint} "
                f"one. Open marks are {record.mode.centre}, with its 95% interval.{view.sampled}"
            )
            if len(shown) > _MOST_PANELS:
                caption += f" The first {_MOST_PANELS} parameters are drawn."
            yield Picture("shrinkage", partial(shrinkage_figure, view, label, shown[:_MOST_PANELS]), caption)


def _sampled(view: View) -> list[str]:
    return [label for label in view.labels if len(view.record.rows("posterior_population", label))]


def _posterior(view: View) -> Iterator[Picture]:
    for label in filter(view.record.learning, _sampled(view)):
        caption = (
            f"{label}: the posterior of the population's mean of each rate. Below it are the median, with the 50% and "
            "95% credible intervals. The dashed line is the prior."
        )
        names = view.record.learning(label)[:_MOST_PANELS]
        yield Picture("posterior", partial(posterior.means_figure, view, label, names), caption)


def _posterior_curves(view: View) -> Iterator[Picture]:
    for label in _sampled(view):
        caption = (
            f"{label}: the mean response, and the 95% credible band of these participants' mean expected (noise-free) "
            f"curve. Anyone outside the population counts with their own fit.{_turned(view)}"
        )
        yield Picture("posterior-curves", partial(posterior.posterior_curves_figure, view, label), caption)


def _prior_curves(view: View) -> Iterator[Picture]:
    for label in _sampled(view):
        caption = (
            f"{label}: the expected curves of {posterior.PRIOR_PEOPLE} people simulated from the priors alone, beside "
            "the mean response. They should cover all that you would have thought possible."
        )
        yield Picture("prior-curves", partial(posterior.prior_curves_figure, view, label), caption)


def _generalization(view: View) -> Iterator[Picture]:
    if labels := [label for label in view.labels if len(view.record.rows("generalization", label))]:
        caption = (
            "Generalization: the probes made while adapted, with what each model expects on those trials; the "
            "residuals; and one trial's learning, with the median parameters."
        )
        yield Picture("generalization", partial(checks.angles_figure, view, labels), caption)


def _clamp_sizes(view: View) -> Iterator[Picture]:
    if len(people_by_clamp_size(view)) >= FEWEST_SIZES:
        caption = "The mean response in the last third of the clamp, with its standard error, and each model's."
        yield Picture("clamp-sizes", partial(clamp_sizes_figure, view), caption)


def _likelihood_ratios(view: View) -> Iterator[Picture]:
    tests = view.record.table("likelihood_ratios")
    if len(tests) and len(tests := tests[tests["simpler"].isin(view.labels) & tests["larger"].isin(view.labels)]):
        caption = "The participants' p values. If the simpler model is true of everyone, they follow the grey line."
        yield Picture("likelihood-ratios", partial(checks.likelihood_ratios_figure, view, tests), caption)


def _simulations(view: View) -> Iterator[Picture]:
    caption = (
        f"The observed mean curve, against the range of {SIMULATIONS} studies simulated from the fits. "
        f"A right model holds 95% of the points.{view.sample().sampled}"
    )
    yield Picture("simulations", partial(checks.simulations_figure, view.sample()), caption)


def _innovations(view: View) -> Iterator[Picture]:
    caption = (
        "Innovations are one-step prediction errors, in SDs. They should be centred on 0, uncorrelated and normal."
    )
    sample = view.sample()
    if len(panels_of(sample)) > 1:
        caption += " The first panel shows only the most people who share a group and a schedule."
    yield Picture("innovations", partial(checks.innovations_figure, sample), caption + sample.sampled)


def _trade_offs(view: View) -> Iterator[Picture]:
    fitted = {label: view.record.rows("fits", label).iloc[view.sample().people] for label in view.labels}
    if labels := [label for label, own in fitted.items() if (own["n_parameters"][own["aic"].notna()] > 1).any()]:
        caption = "Median correlations between a participant's estimates. Near ±1, two parameters trade off."
        yield Picture("trade-offs", partial(checks.trade_offs_figure, view.sample(), labels), caption)


@dataclass(frozen=True)
class Kind:
    """`takes` are the choices that it can use besides those of models and people."""

    find: Callable[[View], Iterator[Picture]]
    takes: tuple[str, ...] = ()
    needs_code: bool = False

    def pictures(self, view: View) -> list[Picture]:
        found = list(self.find(view))
        if found and "bin" in self.takes and self.find is not _participants:  # all others that bin draw means
            found = [replace(p, caption=p.caption + ending_caption(view)) for p in found]
        if output := view.options.output:
            found = [replace(p, caption=f"For '{output}'. {p.caption}") for p in found]
        return [replace(p, draw=partial(_as_simulated, p.draw)) if view.study.data.simulated else p for p in found]


@styled
def _as_simulated(draw: Callable[[], Figure]) -> Figure:
    """A figure travels without its report, so it says so itself."""
    figure = draw()
    add_title(figure, f"{title} (simulated data)" if (title := figure.get_suptitle()) else "Simulated data")
    return figure


_AXIS = ("quantity", "unit")
KINDS = {
    "curves": Kind(_curves, ("output", "overlay", "bin", *_AXIS)),
    "single-trial": Kind(_single_trial, ("overlay", "unit")),
    "states": Kind(_states, ("overlay", "bin", "unit")),
    "contexts": Kind(_contexts, ("bin", "unit")),
    "parameters": Kind(_parameters, ("overlay", "unit")),
    "summary": Kind(_summary, ("output", "overlay", "bin", *_AXIS)),
    "participants": Kind(_participants, ("output", "bin", *_AXIS)),
    "comparison": Kind(_comparison, ("overlay",)),
    "intervals": Kind(_intervals, ("overlay", "unit")),
    "shrinkage": Kind(_shrinkage, ("overlay", "unit")),
    "posterior": Kind(_posterior, ("overlay", "unit")),
    "posterior-curves": Kind(_posterior_curves, ("bin", *_AXIS), needs_code=True),
    "prior-curves": Kind(_prior_curves, ("bin", *_AXIS), needs_code=True),
    "generalization": Kind(_generalization, _AXIS, needs_code=True),
    "clamp-sizes": Kind(_clamp_sizes, _AXIS),
    "likelihood-ratios": Kind(_likelihood_ratios),
    "simulations": Kind(_simulations, ("output", "bin", *_AXIS), needs_code=True),
    "innovations": Kind(_innovations, ("output", "bin"), needs_code=True),
    "trade-offs": Kind(_trade_offs, needs_code=True),
    "reading": Kind(_reading, ("unit",)),
}
