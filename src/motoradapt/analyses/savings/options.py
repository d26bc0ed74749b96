"""The options of savings and the other model-free measures."""

from motoradapt.base.converters import Given, integer, interval, trial_range
from motoradapt.base.options import Option, Options, option, switch

_LONGEST = 10_000


def _trials(value: Given) -> tuple[int, int]:
    first, last = trial_range(value)
    if not 1 <= first <= last <= _LONGEST:
        raise ValueError(value)
    return first, last


def _two_exposures(value: Given) -> tuple[int, int]:
    first, second = map(integer(1), value.split(",") if isinstance(value, str) else value)
    if first >= second:
        raise ValueError(value)
    return first, second


def _rates(value: Given) -> tuple[float, float]:
    low, high = interval(value)
    if not 1e-6 <= low < high <= 100:
        raise ValueError(value)
    return low, high


class SavingsOptions(Options):
    """Trials are counted from 1 at the start of the block in question."""

    window: int = option(
        integer(5, _LONGEST), "N", f"Trials to which the exponential is fitted, 5 to {_LONGEST:,} (default: 30).", 30
    )
    rate_bounds: Option[str | tuple[float, float], tuple[float, float]] = option(
        _rates, "LOW:HIGH", "Limits on the rate constant's size, from 1e-6 to 100 (default: 0.001:3).", (0.001, 3.0)
    )
    exposures: Option[str | tuple[int, int], tuple[int, int]] = option(
        _two_exposures, "FIRST,SECOND", "The two exposures to compare, the earlier first (default: 1,2).", (1, 2)
    )
    early: Option[str | tuple[int, int], tuple[int, int]] = option(
        _trials, "FIRST-LAST", "Trials of early learning, from 1 (default: 2-10).", (2, 10)
    )
    slope: int = option(integer(3, _LONGEST), "N", "Trials in the regression slope, 3 or more (default: 5).", 5)
    gain_at: int = option(integer(1, _LONGEST), "N", "The gain is the response after N updates (default: 10).", 10)
    late: int = option(integer(1, _LONGEST), "N", "Late learning is an exposure's last N trials (default: 10).", 10)
    aftereffect: int = option(integer(1, _LONGEST), "N", "Trials in the aftereffect (default: 3).", 3)
    rebound: Option[str | tuple[int, int], tuple[int, int]] = option(
        _trials, "FIRST-LAST", "Trials of the clamp or dark block, from 1, in the rebound (default: 11-30).", (11, 30)
    )
    keep_baseline: bool = switch("Measure from zero, without subtracting each participant's baseline.")
    no_models: bool = switch("Fit no models, and give the model-free measures alone.")

    @property
    def horizon(self) -> int:
        """The trials of an exposure that some measure of savings uses."""
        return max(self.window, self.early[1], self.slope, self.gain_at + 1)
