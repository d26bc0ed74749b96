"""Giving the perturbation the sign of adaptation."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.tools import reversal
from motoradapt.data.reading.cells import distinct
from motoradapt.data.reading.checks.evidence import CLEAR, pooled
from motoradapt.data.reading.checks.learners import curves_of
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import PERSON, THE_BLOCKS, Rows, first_in_run
from motoradapt.data.trial_table import drive_of

_MAJORITY = 3
"""So many clear learners must go one way for each who goes the other."""
_DRIFTS = np.geomspace(1e-4, 30, 12)
"""Variances per trial of a random walk, over that of the white noise."""
_EFFECTS = {
    "same": "the perturbation is kept as it is",
    "opposite": "the perturbation was negated, so that adaptation has its sign",
    "aligned": "each person's perturbation was turned so that it begins positive, as their responses already were",
}
_WHICH_WAY = "Which way does a person move who adapts?"
_MEANINGS = (
    Answer("With the perturbation's sign", {"sign": "same"}),
    Answer("Against the perturbation's sign", {"sign": "opposite"}),
    Answer("Always positive, since the responses have been flipped to one side", {"sign": "aligned"}),
)


def decide_sign(rows: Rows, people: pd.DataFrame, presumed: str | None) -> str:
    """What the evidence says. `presumed` is the format's own convention, which holds if the data are silent."""
    vote = _votes(people["z"])
    with_it, against = int((vote > 0).sum()), int((vote < 0).sum())
    tally = (
        f"responses go with the perturbation in {with_it} and against it in {against} of the "
        f"{counted(len(people), 'participant')} examined"
    )
    if _splits(people["z"], people["direction"]):
        raise _which_sign(f"{rows.source}: {tally}, split by the direction of their perturbation.")
    if _splits(people["z"], people["file"]):
        files = [rows.files[people["file"][side].mode().iloc[0]] for side in (vote > 0, vote < 0) if side.any()]
        text = f"The files differ in sign ({listed(files)}). Convert each alone and read the results together."
        raise _which_sign(f"{text} If they share one after all, say which.")
    if _MAJORITY * min(with_it, against) > max(with_it, against):
        raise _which_sign(f"{rows.source}: {tally}. If directions were counterbalanced, the perturbation must show it.")
    together = pooled(people["z"])
    # Among several who do not learn, one who plainly does is enough.
    plain = (people["z"] * np.sign(with_it - against) > 2 * CLEAR).any() and together * (with_it - against) > 0
    if abs(together) > CLEAR or plain:
        return "same" if together > 0 else "opposite"
    if presumed:
        return presumed
    raise _which_sign(f"{rows.source}: the responses show too little learning to decide their sign.")


def _which_sign(reason: str) -> InputError:
    return ask("sign", f"{reason} {_WHICH_WAY}", _MEANINGS)


def check_counterbalancing(rows: Rows, sample: Sample, people: pd.DataFrame, options: ReadOptions) -> None:
    """A column may hold each person's direction, while the perturbation has only its size."""
    if _splits(people["z"], people["direction"]) or _splits(people["z"], people["file"]):
        return
    for name in [name for name in (*sample.free_columns, "group", "hand", "context") if name in rows]:
        if sample.rows.frame[name].nunique() > 2:
            continue
        codes, values = distinct(sample.rows.frame[name])
        own = pd.Series(codes[sample.places[:, 0]], sample.people)[people.index]
        if _splits(people["z"], own) and not sample.rows.varies(name):
            value = values[int(people["z"].groupby(own).mean().to_numpy().argmin())]
            is_given = options.schedule or options.clamp_size or rows.origins.get("perturbation") == THE_BLOCKS
            roles = (rows.recorded,) if is_given else ("perturbation", "clamp_error")
            text = (
                f"{rows.source}: responses go against the perturbation where '{rows.spelling(name)}' is "
                f"{value or 'blank'}, and with it elsewhere. What does that column say?"
            )
            turned = dict.fromkeys(reversal(rows, role, name, value) for role in roles if role in rows.origins)
            answer = Answer("The perturbation's direction", {"derive": list(turned)})
            rows.ask(Question("direction", text, [answer]), options, "Nothing of the kind", name)
            return


def check_sign(rows: Rows, people: pd.DataFrame, options: ReadOptions) -> None:
    """A sign that was given, against the data."""
    vote = _votes(_under(people, str(options.sign)))
    agree, differ = int((vote > 0).sum()), int((vote < 0).sum())
    if differ > _MAJORITY * agree and pooled(_under(people, str(options.sign))) < -2 * CLEAR:
        answers = list(_MEANINGS)
        if _splits(people["z"], people["direction"]):
            negated = {"sign": "aligned", "derive": [f"{rows.recorded}=-{rows.recorded}"]}
            answers.append(Answer("Always negative, since the responses have been flipped to one side", negated))
        text = (
            f"{rows.source}: with the sign '{options.sign}', {differ} of the {counted(len(people), 'participant')} "
            f"examined seem to enlarge their errors, and {agree} to reduce them. {_WHICH_WAY}"
        )
        rows.ask(Question("sign", text, answers), options, "As I said")


def _under(people: pd.DataFrame, sign: str) -> pd.Series:
    return people["z"] * (people["direction"] if sign == "aligned" else 1 if sign == "same" else -1)


def _votes(z: pd.Series) -> pd.Series:
    return (z > CLEAR).astype(int) - (z < -CLEAR).astype(int)


def _splits(z: pd.Series, by: pd.Series) -> bool:
    """Whether one set of people clearly goes one way and another set the other."""
    sets = pd.factorize(by)[0]
    sizes = np.bincount(sets)
    sums = np.bincount(sets, np.clip(z.to_numpy(), -2 * CLEAR, 2 * CLEAR))
    each = (sums / np.sqrt(sizes))[(sizes > 1) | (len(sizes) == 2)]
    return bool((each > CLEAR).any() and (each < -CLEAR).any())


def _cosine_transform(values: Floats) -> Floats:
    """Orthonormal, along the last axis and without the mean. SciPy's would take a fifth of `convert` to import."""
    count = values.shape[-1]
    mirrored = np.fft.rfft(np.concatenate([values, values[..., ::-1]], axis=-1))[..., 1:count]
    return np.asarray((mirrored * np.exp(-0.5j * np.pi * np.arange(1, count) / count)).real / np.sqrt(2 * count))


def _z_against_drift(responses: Floats, curves: Floats) -> float:
    """The signed root of the likelihood ratio for the best of `curves[trial, learner]`, against no learning.

    The residuals are white noise plus a random walk. In a cosine transform those are independent, with known variances.
    """
    count = len(responses)
    y, x = _cosine_transform(responses), _cosine_transform(curves.T).T
    weights = 1 / (1 + _DRIFTS[:, None] / (2 * np.sin(np.pi * np.arange(1, count) / (2 * count))) ** 2)
    total, products, squares = (weights @ y**2)[:, None], weights * y @ x, weights @ x**2
    residual = np.maximum(total - products**2 / np.where(squares > 0, squares, np.inf), 1e-12 * total)
    log_variances = -np.log(weights).sum(axis=1, keepdims=True)
    without, with_curve = ((count - 1) * np.log(each) + log_variances for each in (total, residual))
    return float(np.sign(products.flat[with_curve.argmin()]) * np.sqrt(max(without.min() - with_curve.min(), 0)))


def _judged_alone(sample: Sample, people: pd.DataFrame) -> pd.DataFrame:
    """`people`, with each `z` from that person's own responses, and 0 if it goes against the one that they had.

    The `z` of `weigh` compares the two signs with one model of everyone's residuals. That decides a study's sign, but
    under the wrong sign the model suits someone who learned nothing so badly that they too favour the right one.
    """
    reading, z = sample.reading, pd.Series(0.0, people.index)
    curves = curves_of(reading.drive, reading.normal, reading.breaks).astype(float)
    if reading.errors_from is not None:
        curves = reading.errors_from[:, :, None] - curves
    for person, responses, own in zip(sample.people, reading.responses, curves, strict=True):
        if people["z"].get(person):
            is_seen = ~np.isnan(responses)
            z[person] = _z_against_drift(responses[is_seen], own[is_seen])
    return people.assign(z=z.where(z * people["z"] > 0, 0.0))


def _examined(rows: Rows, sample: Sample, people: pd.DataFrame) -> str:
    """Whom the counts are of. A large study is only sampled, and people without a perturbation say nothing."""
    sampled, everyone = len(sample.people), rows.frame[PERSON].nunique()
    words = counted(len(people), "participant") + (" with a perturbation" if len(people) < sampled else "")
    return words if sampled == everyone else f"{words} in a sample from all {everyone:,}"


def apply_sign(rows: Rows, sign: str) -> None:
    if sign == "same":
        return
    factor = -1.0 if sign == "opposite" else directions(rows)
    for column in ("perturbation", "clamp_error"):
        rows[column] = rows[column] * factor + 0.0


def note_sign(rows: Rows, sample: Sample, people: pd.DataFrame, sign: str) -> None:
    """How many people bear that sign out."""
    vote = _votes(_under(_judged_alone(sample, people), sign))
    agree, differ = int((vote > 0).sum()), [rows.people[person] for person in people.index[vote < 0]]
    support = f"{agree:,} of {_examined(rows, sample, people)} clearly adapt that way"
    dissent = f", and {len(differ):,} the other way ({listed(differ, 5)})" if differ else ""
    rest = " The rest are unclear when each is judged alone." if agree + len(differ) < len(people) else ""
    advice = " Check --sign." if len(differ) > agree else ""
    rows.notes.append(f"Sign: {sign}; {_EFFECTS[sign]}. {support}{dissent}.{rest}{advice}")


def directions(rows: Rows) -> np.ndarray:
    """The sign of each person's first perturbation that was shown."""
    return np.where(first_in_run(drive_of(rows.frame), rows.starts()) < 0, -1.0, 1.0)
