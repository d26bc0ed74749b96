"""How many participants a question needs, and which paradigm determines each parameter best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.planning import curves
from motoradapt.analyses.planning.options import PowerOptions
from motoradapt.analyses.planning.settings import Experiment, ParadigmChoices, experiments, people_notes
from motoradapt.analyses.planning.studies import Simulator, accuracy, criteria_of
from motoradapt.base.arrays import Floats
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.variants import ModelChoice, requested_variants
from motoradapt.inference.pooling import Pooled
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.statistics.comparison import excess_beyond_error
from motoradapt.inference.statistics.contrasts import judged, pairs_of
from motoradapt.models.declaration import Model
from motoradapt.reporting.findings import Account, Claim, Finding, Standing, description
from motoradapt.reporting.typesetting.rich import rich

_DEFAULT_MODEL = "two-rate"
_POOLED_STUDIES = 10


@dataclass(frozen=True)
class Question:
    """What a study should find with `target` power, using at `most` so many of the `people`. `text` may be empty."""

    text: str
    target: float
    most: int
    people: str

    def size(self, needed: float) -> str:
        return f"over {self.most}" if pd.isna(needed) else f"{needed:.0f}"


def run_power(
    paradigms: ParadigmChoices, model: ModelChoice, options: PowerOptions, workers: Workers
) -> tuple[dict[str, pd.DataFrame], Account, Question]:
    _check(options)
    simulations = options.simulations or (500 if options.pool else 1000)
    size = simulations // _POOLED_STUDIES if options.pool else simulations
    settings = experiments(paradigms, _variants(model, options), options, size, options.effect)
    count = f"{simulations:,} people per {'group' if options.effect else 'model'} and paradigm"
    notes = [f"Simulated: {count}, with seed {options.seed}.", *people_notes(settings), *_method_notes(options)]
    simulator = Simulator(FitOptions(pool=options.pool, seed=options.seed), workers)
    found = {each.name: (_pooled if options.pool else _separate)(each, options, simulator) for each in settings}
    drawn = {name: curve for name, (_, curve) in found.items() if len(curve)}
    curve = pd.concat(drawn, names=["paradigm"]).reset_index(0).reset_index(drop=True) if drawn else pd.DataFrame()
    ranking = _ranking(stacked(estimates for estimates, _ in found.values()), settings)
    needed, question = _needed(drawn, options), _question(settings[0], options)
    findings = [replace(_answer(name, needed, question), leads=True) for name in found if question.text]
    account = simulator.account("Power, and the choice of paradigm", findings, notes)
    return {"power": curve, "needed": needed, "ranking": ranking}, account, question


def _check(options: PowerOptions) -> None:
    if len(options.effect) + (options.against is not None) > 1:
        raise InputError("power answers one question at a time. Give one --effect, or --against.")
    if 0 in options.effect.values():
        raise InputError("--effect needs a difference other than 0. power.csv gives the false positives in any case.")
    if options.pool and options.against is not None:
        raise InputError("--against compares the models person by person. Leave out --pool.")


def _variants(model: ModelChoice, options: PowerOptions) -> list[Variant]:
    """The true variant, then its rival if there is one. Either may be the label of a --variant."""
    chosen: list[str | Model] = several(model or [label for label in options.variant if label != options.against][:1])
    if len(chosen) > 1:
        raise InputError("power takes one true --model. Name its rival with --against.")
    chosen = chosen or [_DEFAULT_MODEL]
    if options.against is not None:
        chosen.append(options.against)
    if unused := [label for label in options.variant if label not in chosen]:
        raise InputError(f"The variant {unused[0]} is not used. Name it with --model or --against, or leave it out.")
    plain = [each for each in chosen if each not in options.variant]
    variants = requested_variants(plain, options.for_fitting())
    if len(variants) < len(chosen):
        raise InputError("--against names the true model itself. Name another.")
    return sorted(variants, key=lambda v: v.label != chosen[0]) if chosen[0] in options.variant else variants


def _separate(setting: Experiment, options: PowerOptions, simulator: Simulator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The estimates of the true model, and the curve of power if a question was asked."""
    estimates, fits, _ = simulator.run(setting, setting.variants[0].label, 0)
    sizes, random, curve = curves.sizes_up_to(options.participants), random_for(options.seed, "power"), pd.DataFrame()
    for name, difference in options.effect.items():
        twins = np.sign(difference) * fits[0].table[name].to_numpy(dtype=float).reshape(2, -1)
        first, second = twins[:, np.isfinite(twins).all(axis=0)]
        if not np.ptp(first):
            raise InputError(
                f"Every simulated estimate of {name} is the same, so no test applies. Give the people noise or a "
                f"spread with --set, or choose a paradigm that determines {name}."
            )
        curve = curves.difference_curve(first, second, sizes, options.alpha, random)
        pairs = (judged(fits[0], pair) for pair in pairs_of(fits[0], ["group"]) if str(pair.parameter) == name)
        simulator.warnings += [
            f"In '{setting.name}', fit would refuse to test {name}: {pair.objection}. The power holds only for a "
            "t test of your own on those estimates."
            for pair in pairs
            if pair.objection
        ]
    if options.against is not None:
        when_false = simulator.run(setting, setting.variants[1].label, 0)[1]
        leads = (lead_of(each, options.criterion) for each in (fits, when_false))
        curve = curves.preference_curve(next(leads), next(leads), sizes, options.alpha, random)
    return _first_group(estimates, setting), curve


def lead_of(fits: Sequence[Fit], criterion: str) -> Floats:
    """By how much the first model beats the second in each person, beyond what Monte Carlo error explains."""
    values, errors = criteria_of(fits, criterion)
    if not len(values):
        raise InputError(
            f"The paradigm has too few responses to compare {fits[0].label} with {fits[1].label}. Add trials."
        )
    return np.diff(excess_beyond_error(values, errors)).ravel()


def _pooled(setting: Experiment, options: PowerOptions, simulator: Simulator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `_separate`, from the studies whose population converged. A curve needs two that made the test."""
    studies = (simulator.run(setting, setting.variants[0].label, number) for number in range(_POOLED_STUDIES))
    kept = [(own, joint) for own, _, [joint] in studies if isinstance(joint, Pooled) and joint.converged]
    curve, sizes = pd.DataFrame(), curves.sizes_up_to(options.participants)
    for name, effect in options.effect.items():
        differences, errors = np.reshape([_tested_difference(joint, name) for _, joint in kept], (-1, 2)).T
        if np.isfinite(differences).sum() > 1:
            oriented = np.sign(effect) * differences
            curve = curves.pooled_curve(oriented, errors, setting.participants, sizes, options.alpha)
    return stacked(_first_group(own[own["fit"] == "pooled"], setting) for own, _ in kept), curve


def _tested_difference(pooled: Pooled, name: str) -> tuple[float, float]:
    """The difference between the groups that was tested, and its standard error. They are blank if none was."""
    terms = (pooled.by_likelihood or pooled).population
    tested = terms[(terms["kind"] == Kind.DIFFERENCE) & (terms["parameter"] == name) & terms["p"].notna()]
    return (tested["estimate"].item(), tested["se"].item()) if len(tested) else (np.nan, np.nan)


def _first_group(estimates: pd.DataFrame, setting: Experiment) -> pd.DataFrame:
    return estimates.groupby("parameter", sort=False).head(setting.participants)


def _ranking(estimates: pd.DataFrame, settings: Sequence[Experiment]) -> pd.DataFrame:
    if estimates.empty or (table := accuracy(estimates)).empty:
        return pd.DataFrame()
    table["trials"] = table["paradigm"].map({setting.name: setting.paradigm.most_trials for setting in settings})
    table["rank"] = table.groupby("parameter")["rmse"].rank(method="min").astype(int)
    table = table.iloc[np.lexsort((table["rank"], pd.factorize(table["parameter"])[0]))].reset_index(drop=True)
    return table[
        ["parameter", "rank", "paradigm", "trials", "rmse", "rmse_se", "bias", "relative_error", "correlation"]
    ]


def _needed(by_paradigm: dict[str, pd.DataFrame], options: PowerOptions) -> pd.DataFrame:
    """Blank where the most participants considered are too few."""
    rows = []
    for paradigm, own in by_paradigm.items():
        sizes = own["participants"].to_numpy()
        found = [curves.size_needed(sizes, own[end].to_numpy(), options.target) for end in ("power", "upper", "lower")]
        there = own[own["participants"] == (found[0] or sizes[-1])].iloc[0]
        rows.append([paradigm, *found, there["power"], there["false_positive"]])
    table = pd.DataFrame(rows, columns=["paradigm", "participants", "lower", "upper", "power", "false_positive"])
    return table.astype(dict.fromkeys(("participants", "lower", "upper"), float))


def _question(setting: Experiment, options: PowerOptions) -> Question:
    labels = [variant.label for variant in setting.variants]
    text = f"find that {labels[0]} fits better than {labels[1]}" if len(labels) > 1 else ""
    for name, difference in options.effect.items():
        way = "higher" if difference > 0 else "lower"
        text = f"find that {name} of {labels[0]} is {abs(difference):g} {way} in one group"
    return Question(text, options.target, options.participants, "participants" + " per group" * bool(options.effect))


def _answer(paradigm: str, needed: pd.DataFrame, question: Question) -> Finding:
    if paradigm not in needed["paradigm"].tolist():
        text = f"The power of '{paradigm}' is unknown: too few of its studies converged and allowed the test."
        return description(text, Standing.UNTESTED)
    sizes = needed[needed["paradigm"] == paradigm].iloc[0][["participants", "lower", "upper"]]
    evidence = {str(name): float(value) for name, value in sizes.dropna().items()}
    size, low, high = map(question.size, sizes)
    text = f"For {question.target * 100:g}% power to {question.text}, '{paradigm}' needs {size} {question.people}"
    text += "." if low == high else f" ({low} to {high}, given the error of simulation)."
    return Finding(Claim.PARTICIPANTS_NEEDED, rich(text), about={"paradigm": paradigm}, evidence=evidence)


def _method_notes(options: PowerOptions) -> Iterator[str]:
    level = f"two-sided at {options.alpha:g}, and must point the right way"
    if options.effect and options.pool:
        yield (
            f"The test is the population model's, {level}. Its t in {_POOLED_STUDIES} pooled studies is scaled to "
            "other sizes, and a test that was refused counts as a miss. It is not adjusted for other tests."
        )
    elif options.effect:
        yield f"The test is Welch's t on each person's own estimate, {level}. It is not adjusted for other tests."
    elif options.against is not None:
        criterion = f"{options.criterion.upper()}, by maximum likelihood and beyond Monte Carlo error"
        yield f"The test is a paired t on each person's lead in {criterion}. It is {level}."
