"""Every pair of options, on odd but ordinary studies and with every model but COIN.

    python -m benchmarks.sweep [SEED [FIRST LAST]]

Each fit is printed, saved, loaded, predicted and simulated, and fitted again to scaled or flipped data. A seed deals
the studies and models out to the pairs. The exit status is 1 if any case has a fault, or if over a quarter are refused.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.sweep import cases, run


def main(seed=0, first=0, last=None):
    chosen, refusals, faults = list(enumerate(cases(seed)))[first:last], Counter(), 0
    for number, case in chosen:
        with tempfile.TemporaryDirectory() as folder:
            outcome = run(case, Path(folder))
        if outcome.refusal:
            refusals[outcome.refusal.replace(folder, "")[:150]] += 1
        if outcome.fault:
            faults += 1
            print(f"Case {number}: {case}\n{outcome.fault}", flush=True)
    for refusal, count in refusals.most_common():
        print(f"Refused {count}: {refusal}")
    print(f"{len(chosen)} cases: {refusals.total()} refused, and {faults} with a fault.")
    return int(faults > 0 or refusals.total() > len(chosen) / 4)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
