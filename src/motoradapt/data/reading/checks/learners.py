"""How well typical learners explain a reading, as a log-likelihood.

The engine's fit would need compiling before a file could be read. Here a fixed bank of two-rate learners is run
through each schedule, and each person is matched by a blend of a few. What is left over is then predicted from the
trials before, which allows for drift and for the correction of one's own noise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motoradapt.base.arrays import Bools, Floats, Ints

Singles = NDArray[np.float32]
_LEARNERS = 48
_BLENDS = 3
_MOST_GAIN = 1.2
"""People overshoot a little, but no learner goes far beyond what cancels a perturbation."""
_MISFIT = 0.04
"""No model is trusted to within this share of the responses' range, however little noise they have."""
_BREAK_TRIALS = 10
_CHUNK = 2_000_000
"""Numbers in the curves that are held at once."""


def _bank() -> tuple[Singles, Singles]:
    """Retention and learning of the fast and the slow state, spread evenly on log scales."""
    spread = (np.arange(1, _LEARNERS + 1)[:, None] * np.sqrt([2, 3, 5, 7])) % 1
    low, high = np.log([0.04, 0.0005, 0.02, 0.002]), np.log([0.8, 0.05, 0.8, 0.2])
    rates = np.exp(low + spread * (high - low)).T
    # Some have one state only, and one hardly learns.
    rates[2, ::8], rates[3, 1::8] = 0, 0
    rates[:, :3] = np.array([[1, 1e-4, 0, 0.001], [0.01, 1, 0.7, 0], [0.005, 1, 0.25, 0]]).T
    return (1 - rates[:2]).astype(np.float32), rates[2:].astype(np.float32)


_RETENTION, _LEARNING = _bank()


@dataclass(frozen=True)
class Reading:
    """Arrays of people × trials. `responses` are NaN where there are none, and after a person's last trial.

    `drive` is what each trial adds to the error, and `normal` says where the movement is taken from that. If the
    responses are errors, `errors_from` is the perturbation. `sign` is that of adaptation, or 0 for each person's own.
    `in_units` says that responses and perturbation share theirs. A number in `breaks` counts as so many usual breaks.
    """

    responses: Floats
    drive: Floats
    normal: Bools
    breaks: Bools | Ints
    errors_from: Floats | None = None
    sign: int = 0
    in_units: bool = True

    @property
    def has_begun(self) -> Bools:
        """The trials from a person's first perturbation on."""
        return np.logical_or.accumulate(self.drive != 0, axis=1)

    def of(self, people: slice | list[int]) -> "Reading":
        arrays = (self.responses[people], self.drive[people], self.normal[people], self.breaks[people])
        return Reading(
            *arrays, None if self.errors_from is None else self.errors_from[people], self.sign, self.in_units
        )


@dataclass(frozen=True)
class Score:
    """For each person: the log-likelihood, and the size and sign of their curve against the learners'."""

    log_likelihood: Floats
    gain: Floats


def curves_of(drive: Floats, normal: Bools, breaks: Bools | Ints) -> Singles:
    """Schedules × trials × learners. A schedule that recurs is run once."""
    known: dict[bytes, int] = {}
    schedules = (b"".join(part.tobytes() for part in parts) for parts in zip(drive, normal, breaks, strict=True))
    first, which = np.unique([known.setdefault(each, i) for i, each in enumerate(schedules)], return_inverse=True)
    drive, normal, breaks = drive[first], normal[first], breaks[first]
    drives, closed = (np.ascontiguousarray(values.T, np.float32)[:, :, None] for values in (drive, normal))
    retention, learning = _RETENTION[:, None, :], _LEARNING[:, None, :]
    states = np.zeros((2, len(drive), _LEARNERS), np.float32)
    curves = np.empty((drive.shape[1], len(drive), _LEARNERS), np.float32)
    rests = np.asarray(breaks.any(axis=0))
    for n, curve in enumerate(curves):
        if rests[n]:
            states *= retention ** (np.float32(_BREAK_TRIALS) * breaks[:, n, None].astype(np.float32))
        np.add(states[0], states[1], out=curve)
        states *= retention
        states += learning * (drives[n] - closed[n] * curve)
        # Numbers that have all but vanished are very slow to multiply.
        if n % 32 == 0:
            states[np.abs(states) < 1e-12] = 0
    return curves.transpose(1, 0, 2)[which]


def score(readings: list[Reading]) -> list[Score]:
    """All must have as many people and trials."""
    people, trials = readings[0].responses.shape
    scores: list[Score] = []
    step = max(_CHUNK // (people * trials * _LEARNERS // 4), 1)
    for start in range(0, len(readings), step):
        some = readings[start : start + step]
        drive, normal, breaks = (np.vstack([getattr(r, name) for r in some]) for name in ("drive", "normal", "breaks"))
        size = np.abs(drive).max(axis=1, keepdims=True) + 1e-300
        curves = curves_of(drive / size, normal, breaks)
        for i, reading in enumerate(some):
            own = slice(i * people, (i + 1) * people)
            scores.append(_score(reading, curves[own], size[own]))
    return scores


def _score(reading: Reading, curves: Singles, size: Floats) -> Score:
    seen = ~np.isnan(reading.responses)
    count = np.maximum(seen.sum(axis=1), 1)
    values = np.where(seen, reading.responses, 0.0)
    values = np.where(seen, values - (values.sum(axis=1) / count)[:, None], 0.0)
    if reading.errors_from is not None:
        curves = (reading.errors_from / np.where(size > 1e-299, size, np.inf)).astype(np.float32)[:, :, None] - curves
    weights = seen.astype(np.float32)
    curves = curves - (weights / count[:, None].astype(np.float32))[:, None, :] @ curves
    curves *= weights[:, :, None]
    # A clamp never lets up, so there is no saying how far it takes people.
    is_bounded = reading.in_units & ~(~reading.normal & (reading.drive != 0)).any(axis=1)
    blend, gain = _blend(curves, values, np.where(is_bounded, _MOST_GAIN * size[:, 0], np.inf), reading.sign)
    floor = (_MISFIT * 2) ** 2 * (values**2).sum(axis=1) / count + 1e-300
    left = _unpredicted(values - gain[:, None] * blend, seen, reading.normal, floor)
    return Score(-count / 2 * np.log((left**2).sum(axis=1) / count + floor), gain / size[:, 0])


def _blend(curves: Singles, values: Floats, most: Floats, sign: int) -> tuple[Floats, Floats]:
    """The best curve, then the best step from it toward another, and so on. Returns the blend and its factor."""
    everyone = np.arange(len(curves))
    squares = np.einsum("ptk,ptk->pk", curves, curves).astype(float) + 1e-12
    products = _products(curves, values)
    signs = (
        np.full(len(curves), float(sign)) if sign else np.sign(products[everyone, (products**2 / squares).argmax(1)])
    )
    products *= signs[:, None]
    blend, gain = np.zeros(values.shape), np.zeros(len(curves))
    for step in range(_BLENDS):
        own_square, own_product = (blend**2).sum(axis=1)[:, None], (signs * (blend * values).sum(axis=1))[:, None]
        shared = _products(curves, blend) if step else np.zeros(squares.shape)
        share = np.array([0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9] if step else [1.0])[:, None, None]
        square = (1 - share) ** 2 * own_square + 2 * share * (1 - share) * shared + share**2 * squares + 1e-12
        product = (1 - share) * own_product + share * products
        gains = np.clip(product / square, 0, most[:, None])
        best = (gains * (2 * product - gains * square)).transpose(1, 0, 2).reshape(len(curves), -1).argmax(axis=1)
        far, learner = np.divmod(best, _LEARNERS)
        blend += share[far, 0] * (curves[everyone, :, learner] - blend)
        gain = gains[far, everyone, learner]
    return blend, gain * signs


def _products(curves: Singles, values: Floats) -> Floats:
    return (values.astype(np.float32)[:, None, :] @ curves)[:, 0].astype(float)


def _unpredicted(residuals: Floats, seen: Bools, normal: Bools, floor: Floats) -> Floats:
    """Residuals less what those before them foretell, by one regression for everyone. Lapses are pulled in."""
    spread = np.sqrt((residuals**2).sum(axis=1) / np.maximum(seen.sum(axis=1), 1) + floor)[:, None]
    scaled = np.clip(residuals / spread, -3.5, 3.5)
    past = [_recent(scaled, 1), _recent(scaled, 3), _recent(scaled, 8), _recent(scaled, 24)]
    corrected = scaled * normal
    past.append(-_recent(corrected, 1) - _recent(corrected, 3) * 0.7)
    design = (np.stack(past) * seen).reshape(len(past), -1)
    gram, products = design @ design.T + np.eye(len(past)), design @ scaled.ravel()
    weights = np.linalg.solve(gram, products)
    if weights[-1] < 0:
        weights = np.append(np.linalg.solve(gram[:-1, :-1], products[:-1]), 0)
    return np.asarray((scaled - (weights @ design).reshape(scaled.shape)) * spread)


def _recent(values: Floats, trials: int) -> Floats:
    """For each trial, the sum over so many before it."""
    totals = np.cumsum(values, axis=1) - values
    totals[:, trials:] -= totals[:, :-trials].copy()
    return totals
