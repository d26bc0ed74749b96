"""Whether chains can be trusted, by the measures of Vehtari and others (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.inference.sampling.chains import Chains, Settings
from motoradapt.inference.sampling.extra import array_statistics

MOST_R_HAT, FEWEST_EFFECTIVE, MOST_DIVERGENT = 1.01, 400, 0.01
MOST_OWN_R_HAT = 1.05
"""For people's own parameters, of which there are so many that some would pass 1.01 by chance."""
_SAFE_EFFECTIVE = 1200
"""With fewer, chains that agree still show an R-hat above 1.01 now and then. With 400 they do half the time."""
_HOPELESS_R_HAT = 1.3


def convergence(draws: Floats) -> pd.DataFrame:
    """A row for each quantity of `draws[chain, draw, quantity]`."""
    statistics, each = array_statistics(), np.moveaxis(draws, -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):  # a chain that never moved
        tail = statistics.ess(each, method="tail", prob=(0.05, 0.95))
        return pd.DataFrame({"r_hat": statistics.rhat(each), "ess_bulk": statistics.ess(each), "ess_tail": tail})


@dataclass(frozen=True)
class Diagnosis:
    """The worst of each measure over the population's parameters, and `own_r_hat` over people's.

    `slowest` is the parameter with the fewest effective draws.
    """

    settings: Settings
    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergent: float
    own_r_hat: float
    slowest: str

    @classmethod
    def of(cls, chains: Chains, owners: Sequence[str], *reported: pd.DataFrame) -> "Diagnosis":
        """`reported` hold the `parameter` and `convergence` of whatever is computed from the population's entries."""
        table = pd.concat([convergence(chains.shared).assign(parameter=owners), *reported])
        statistics, effective = array_statistics(), table[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            own = [statistics.rhat(each[..., 1:], chain_axis=0, draw_axis=1).max() for each in chains.people]
        return cls(
            chains.settings,
            float(table["r_hat"].max(skipna=False)),
            float(table["ess_bulk"].min(skipna=False)),
            float(table["ess_tail"].min(skipna=False)),
            float(chains.statistics["diverging"].mean()),
            float(np.max(own)),
            str(table["parameter"].iloc[int(effective.argmin())]),
        )

    @property
    def faults(self) -> list[str]:
        effective = np.minimum(self.ess_bulk, self.ess_tail)
        checks = {
            f"R-hat reached {self.r_hat:.3f} (limit {MOST_R_HAT})": self.r_hat <= MOST_R_HAT,
            f"a parameter had {effective:.0f} effective draws ({FEWEST_EFFECTIVE} are needed)": (
                effective >= FEWEST_EFFECTIVE
            ),
            f"{self.divergent:.1%} of draws diverged (limit {MOST_DIVERGENT:.0%})": self.divergent < MOST_DIVERGENT,
            f"a participant's R-hat reached {self.own_r_hat:.3f} (limit {MOST_OWN_R_HAT})": (
                self.own_r_hat <= MOST_OWN_R_HAT
            ),
        }
        return [fault for fault, passes in checks.items() if not passes]

    @property
    def remedy(self) -> Settings | None:
        """More draws, in shorter steps. There is none for chains that have settled in different places."""
        if not self.r_hat < _HOPELESS_R_HAT:
            return None
        factor = 2 if 2 * min(self.ess_bulk, self.ess_tail) >= _SAFE_EFFECTIVE else 4
        return Settings(factor * self.settings.draws, 0.95 if 2 * self.divergent < MOST_DIVERGENT else 0.99)
