"""The terms of a report, each of which is explained where a section first uses it."""

import re
from collections.abc import Mapping

TERMS = {
    "AIC": "Akaike's criterion: misfit plus a penalty of 2 for each parameter. Lower is better",
    "AICc": "AIC with a correction for few responses",
    "BIC": "The Bayesian criterion: as AIC, but with a heavier penalty, so that it prefers simpler models",
    "ELPD": "How well a posterior predicts participants who were left out of it. Higher is better",
    "protected exceedance probability": "The probability that a model is the commonest among people, allowing for "
    "the chance that all are equally common",
    "maximum likelihood": "Fitting by the values under which the responses are most probable",
    "least squares": "Fitting by the values whose expected curve is nearest to the responses",
    "Monte Carlo error": "How much a score that comes from random runs would change with another seed",
    "expected curve": "What a fitted model does on the same trials without noise",
    "smoothed state": "A hidden memory of the model, as estimated from all of a person's responses",
    "innovation": "The error in predicting a response from the trials before it, in SDs",
    "excess kurtosis": "How much heavier the tails are than those of a normal distribution",
    "retention": "The share of a memory that is kept from one trial to the next",
    "learning rate": "The share of an error that is corrected on the next trial",
    "time constant": "The number of trials in which 63% of a change is made",
    "asymptote": "The level at which learning ends",
    "nuisance parameter": "An offset or a noise, which is fitted but says nothing of learning",
    "clamp": "Trials whose error is set by the experimenter, whatever the hand does",
    "wild reach": "A response so far from the person's others that it was not scored",
    "pooled": "Fitted with everyone as one population, so that each person's estimates lean on the others'",
    "mean curve": "The mean of a group's responses on each trial",
    "profile-likelihood": "An interval of the values that fit nearly as well, once the other parameters are refitted",
    "posterior": "What is believed of a value, given the data and the priors",
    "credible interval": "The range that holds a value with 95% posterior probability",
    "R-hat": "How far the chains of a sampler disagree. It should be near 1",
    "divergent": "The share of the sampler's steps that went astray. It should be near 0",
    "established": "Shown by a test at the 5% level. What is not established may still be so",
    "Holm": "An adjustment that keeps the chance of any false finding in a family of tests at 5%",
    "window": "A stretch of trials that gives one measure for each participant",
    "cluster": "Neighbouring trials on which two curves differ. It does not show where a difference starts or ends",
    "aftereffect": "The response that remains on the first trials after the perturbation ends",
    "rebound": "The return of earlier learning in a clamp or in the dark, after a reversal",
    "savings": "Better learning on meeting a perturbation again than on first meeting it",
    "exposure": "One stretch of trials under a perturbation",
    "rate constant": "How fast errors fall, from an exponential that is fitted to them",
    "head start": "How much of the earlier learning is still there when the later exposure begins",
}


class Glossary:
    """`used` gathers the terms that a page has shown."""

    def __init__(self, own: Mapping[str, str]) -> None:
        terms = {term: meaning.rstrip(".") + "." for term, meaning in {**TERMS, **own}.items() if meaning}
        self._terms = {term.lower(): (term, meaning) for term, meaning in terms.items()}
        either = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w-])({either})(s?)(?![\w-])", re.IGNORECASE | re.ASCII)
        self._in_section: set[str] = set()
        self.used: dict[str, str] = {}

    def start_section(self) -> str:
        self._in_section = set()
        return ""

    def explained(self, text: str) -> list[tuple[str, str]]:
        """The text in pieces, each with its meaning if it is a term that is new to the section."""
        pieces, end = [], 0
        for found in self._pattern.finditer(text):
            term, meaning = self._terms[found[1].lower()]
            if term not in self._in_section:
                self._in_section.add(term)
                self.used[term] = meaning
                pieces += [(text[end : found.start()], ""), (found[0], meaning)]
                end = found.end()
        return [*pieces, (text[end:], "")]
